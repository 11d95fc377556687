package capo

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// move is a field that v1beta2 has elsewhere than v1beta1.
type move struct {
	// scope is the path of the object that holds the field in both versions.
	scope path
	// from is the field's path below scope in v1beta2, and to is its key in v1beta1.
	from     path
	to       string
	inverted bool
}

// The table. status.failureDomains needs no row, since Portcullis has it as a list too.
var (
	portMoves = []move{{from: dotted("enablePortSecurity"), to: "disablePortSecurity", inverted: true}}

	machineMoves = append(under("ports.[]", portMoves),
		move{from: dotted("flavor.filter.name"), to: "flavor"},
		move{from: dotted("flavor.id"), to: "flavorID"},
	)

	clusterMoves = append(under("bastion.spec", machineMoves),
		move{from: dotted("apiServer.managedLoadBalancer"), to: "apiServerLoadBalancer"},
		move{from: dotted("apiServer.floatingIP"), to: "apiServerFloatingIP"},
		move{from: dotted("apiServer.fixedIP"), to: "apiServerFixedIP"},
		move{from: dotted("apiServer.port"), to: "apiServerPort"},
		move{from: dotted("apiServer.enableFloatingIP"), to: "disableAPIServerFloatingIP", inverted: true},
		move{from: dotted("enableExternalNetwork"), to: "disableExternalNetwork", inverted: true},
		move{from: dotted("managedNetwork.mtu"), to: "networkMTU"},
		move{from: dotted("managedNetwork.enablePortSecurity"), to: "disablePortSecurity", inverted: true},
		move{from: dotted("managedRouter.externalIPs"), to: "externalRouterIPs"},
		move{scope: dotted("managedSecurityGroups"), from: dotted("clusterNodesSecurityGroupRules"), to: "allNodesSecurityGroupRules"},
	)

	clusterStatusMoves = append(under("bastion.resolved.ports.[]", portMoves),
		move{from: dotted("apiServerManagedLoadBalancer"), to: "apiServerLoadBalancer"},
	)

	movesOf = map[string][]move{
		ClusterKind:         slices.Concat(under("spec", clusterMoves), under("status", clusterStatusMoves)),
		ClusterTemplateKind: under("spec.template.spec", clusterMoves),
		MachineKind:         slices.Concat(under("spec", machineMoves), under("status.resolved.ports.[]", portMoves)),
		MachineTemplateKind: under("spec.template.spec", machineMoves),
	}
)

func under(scope string, moves []move) []move {
	moves = slices.Clone(moves)
	for i := range moves {
		moves[i].scope = dotted(scope).with(moves[i].scope...)
	}
	return moves
}

// source is the field's full path in v1beta2.
func (m move) source() path { return m.scope.with(m.from...) }

// path leads to a field by keys and indexes. In the table, anyItem stands for an index.
type path []string

const anyItem = "[]"

func dotted(text string) path { return strings.Split(text, ".") }

func (p path) with(steps ...string) path { return slices.Concat(p, steps) }

func isItem(step string) bool {
	_, err := strconv.Atoi(step)
	return err == nil || step == anyItem || step == "-" // JSON Patch appends with "-".
}

// leadsTo reports whether other is p, or lies below it.
func (p path) leadsTo(other path) bool {
	return len(p) <= len(other) && slices.EqualFunc(p, other[:len(p)], func(a, b string) bool { return a == b || isItem(a) && isItem(b) })
}

func (p path) is(other path) bool { return len(p) == len(other) && p.leadsTo(other) }

func (p path) String() string {
	var text strings.Builder
	for _, step := range p {
		if isItem(step) {
			text.WriteString("[" + strings.Trim(step, anyItem) + "]")
		} else {
			text.WriteString("." + step)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

func where(moves []move, wanted func(move) bool) []move {
	return slices.DeleteFunc(slices.Clone(moves), func(m move) bool { return !wanted(m) })
}

// inside returns the moves that happen wholly within the value at a path.
func inside(moves []move, at path) []move {
	return where(moves, func(m move) bool { return at.leadsTo(m.scope) })
}

// through returns the moves whose source is the field at a path, or lies in a block there that v1beta1 lacks.
func through(moves []move, at path) []move {
	return where(moves, func(m move) bool { return len(at) > len(m.scope) && at.leadsTo(m.source()) })
}

// reshape makes the moves in a v1beta2 value that stands at a path.
func (c *converter) reshape(node *yaml.Node, at path, moves []move) {
	if moves = inside(moves, at); len(moves) == 0 || isNull(node) {
		return
	}
	switch node.Kind {
	case yaml.SequenceNode:
		for i, item := range node.Content {
			c.reshape(item, at.with(strconv.Itoa(i)), moves)
		}
	case yaml.MappingNode:
		var content []*yaml.Node
		for key, value := range pairs(node) {
			if here := at.with(key.Value); len(through(moves, here)) > 0 {
				content = append(content, c.lift(key, value, here, moves)...)
			} else {
				c.refuseOldName(key, here, moves)
				c.reshape(value, here, moves)
				content = append(content, key, value)
			}
		}
		node.Content = content
	default:
		c.block(node, at, "%s hides fields that differ between the versions, such as %s; write them out here", node.Value, moves[0].source()[len(at):])
	}
}

// refuseOldName blocks on a v1beta1 field in a v1beta2 object. CAPO prunes
// it, and converting would make it take effect.
func (c *converter) refuseOldName(node *yaml.Node, at path, moves []move) {
	for _, m := range moves {
		if m.to != m.from[0] && m.scope.with(m.to).leadsTo(at) {
			c.block(node, at, "%s is v1beta1's name, which has no effect in v1beta2; write %s, or remove it", m.to, m.from)
		}
	}
}

// lift returns the keys and values that a moved field, or a block of them, becomes.
func (c *converter) lift(key, value *yaml.Node, at path, moves []move) []*yaml.Node {
	moves = through(moves, at)
	switch {
	case len(moves) == 0:
		c.blockUnknownField(key, at)
		return nil
	case at.is(moves[0].source()):
		if key.Value = moves[0].to; moves[0].inverted {
			c.invert(value, at, moves[0])
		}
		return []*yaml.Node{key, value}
	case value.Kind != yaml.MappingNode && !isNull(value):
		c.block(key, at, "in v1beta2 this is a block, whose fields go to different places; write them out here, as in %s", moves[0].from)
		return nil
	}
	var lifted []*yaml.Node
	for childKey, child := range pairs(value) {
		lifted = append(lifted, c.lift(childKey, child, at.with(childKey.Value), moves)...)
	}
	if len(lifted) > 0 {
		lifted[0].HeadComment = joinComments(commentsOf(key, value), lifted[0].HeadComment)
	}
	return lifted
}

func (c *converter) invert(node *yaml.Node, at path, m move) {
	if value, ok := boolean(node); ok {
		node.Tag, node.Value = boolTag, strconv.FormatBool(!value)
	} else if !isNull(node) {
		c.block(node, at, "it becomes %s, which means the opposite, and %q cannot be inverted; write true or false here, and bring any variable back after converting", m.to, node.Value)
	}
}
