package faults

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

var (
	uuid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	// usersRange matches the ranges that the stages put in the list, and no discovered one.
	usersRange = regexp.MustCompile(`\b127\.77\.\d+\.\d+/\d+`)
	// telling matches what sets two bodies for one path apart.
	telling = regexp.MustCompile(`"(name|description|security_group_id)":"[^"]*"|` + usersRange.String())
	// chance matches what differs from life to life: marks, records of discovery, and IDs.
	chance = regexp.MustCompile(` ?portcullis\.(v1|found)=\w+|\b[0-9a-f]{32}\b|` + uuid.String())
)

// nameWrite gives a write a name that is the same on each attempt and in each life.
func (l *life) nameWrite(r simulator.Request) string {
	details := slices.Compact(slices.Sorted(slices.Values(telling.FindAllString(r.Body, -1))))
	text := fmt.Sprintf("%s: %s %s %s", *l.stage.Load(), r.Method, r.Path, strings.Join(details, " "))
	return l.generalise(uuid.ReplaceAllStringFunc(text, l.nameResource))
}

// nameResource remembers its answers, since a resource may be gone by the next attempt.
func (l *life) nameResource(id string) string {
	if name, known := l.names.Load(id); known {
		return name.(string)
	}
	fields := l.Fields(id)
	name := fmt.Sprint(fields["name"])
	if group, isRule := fields["security_group_id"].(string); isRule {
		name = fmt.Sprint(l.nameResource(group), " ", fields["direction"], " ", fields["ethertype"], " ", fields["port_range_min"], " ",
			usersRange.FindString(fmt.Sprint(fields["remote_ip_prefix"])))
	} else if fields["name"] == nil {
		name = fmt.Sprint(fields["description"])
	}
	l.names.Store(id, "{"+name+"}")
	return "{" + name + "}"
}

func (l *life) generalise(text string) string {
	return strings.TrimSpace(chance.ReplaceAllString(strings.ReplaceAll(text, l.namespace, "NS"), ""))
}

// census lists the cluster's resources in words that are the same in each life.
func (l *life) census() []string {
	var lines []string
	for _, r := range l.owned() {
		tags := slices.DeleteFunc(slices.Clone(r.Tags), chance.MatchString)
		line := fmt.Sprintf("%s %q %q %v", r.Kind, r.Name, r.Description, tags)
		if r.Kind == simulator.SecurityGroupRule {
			line = "rule of " + l.nameResource(r.ID)
		}
		lines = append(lines, l.generalise(line))
	}
	slices.Sort(lines)
	return lines
}
