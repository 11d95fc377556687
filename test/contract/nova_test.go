package contract

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/availabilityzones"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// publicKey has no private half: its bytes are zeros.
var publicKey = "ssh-ed25519 " + base64.StdEncoding.EncodeToString(append([]byte("\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20"), make([]byte, 32)...))

// mostUserData is the most bytes whose base64 is within Nova's limit of 65535.
const mostUserData = 49149

func userData(size int) string {
	return base64.StdEncoding.EncodeToString([]byte(strings.Repeat("#", size)))
}

var _ = Describe("Nova's servers", Ordered, ContinueOnFailure, func() {
	var (
		at                      site
		port, spare             *ports.Port
		id, groupID, zone, born string
	)
	name := run + "-a.b"

	BeforeAll(func() {
		at = newSite()
		port, spare, groupID = at.newPort(), at.newPort(), newServerGroup("soft-anti-affinity")
		zone = all(availabilityzones.List(nova), availabilityzones.ExtractAvailabilityZones)[0].ZoneName
		must(keypairs.Create(ctx, nova, keypairs.CreateOpts{Name: run, PublicKey: publicKey}).Extract())
		DeferCleanup(func() error { return keypairs.Delete(ctx, nova, run, nil).Err })
		id = must(at.createServer(port.ID, object{
			"name": name, "key_name": run, "config_drive": true, "availability_zone": zone, "user_data": userData(mostUserData),
			"metadata": object{"contract.run": run}, "tags": []string{"b", "a"},
		}, object{"group": groupID, "rack": 7}))
		born = must(getServer(id)).Status
	})

	list := func(pattern string) []servers.Server {
		return all(servers.List(nova, servers.ListOpts{Name: pattern}), servers.ExtractServers)
	}

	It("have flavors, which are fetched by ID and not by name", func() {
		flavor := must(flavors.Get(ctx, nova, at.flavorID).Extract())
		Expect(flavor).To(And(HaveField("VCPUs", BeNumerically(">", 0)), HaveField("RAM", BeNumerically(">", 0))))
		Expect(send(nova, http.MethodGet, "flavors", nil)).To(HaveKeyWithValue("flavors",
			ContainElement(And(HaveKeyWithValue("name", flavor.Name), Not(HaveKey("vcpus"))))))
		if flavor.Name != flavor.ID {
			Expect(flavors.Get(ctx, nova, flavor.Name).Err).To(beRefused(http.StatusNotFound))
		}
	})

	It("have key pairs, whose names are unique", func() {
		Expect(all(keypairs.List(nova, nil), keypairs.ExtractKeyPairs)).To(ContainElement(HaveField("Name", run)))
		Expect(keypairs.Get(ctx, nova, run, nil).Extract()).To(HaveField("PublicKey", publicKey))
		Expect(keypairs.Create(ctx, nova, keypairs.CreateOpts{Name: run, PublicKey: publicKey}).Err).To(beRefused(http.StatusConflict))
	})

	It("go from BUILD to ACTIVE, and show what they were made from", func() {
		Expect(born).To(Equal("BUILD"))
		Expect(awaitServer(id, "ACTIVE")).To(And(
			HaveField("Name", name), HaveField("KeyName", run), HaveField("AvailabilityZone", zone), HaveField("TaskState", ""),
			HaveField("Image", HaveKeyWithValue("id", at.imageID)), HaveField("Flavor", And(HaveKey("original_name"), Not(HaveKey("id")))),
			HaveField("Metadata", Equal(map[string]string{"contract.run": run})), HaveField("Tags", HaveValue(ConsistOf("a", "b")))))
		Expect(send(nova, http.MethodGet, "servers/"+id, nil)).To(HaveKeyWithValue("server",
			And(HaveKeyWithValue("config_drive", "True"), Not(HaveKey("OS-EXT-SRV-ATTR:user_data")))))
	})

	It("join the group in their hints", func() {
		Expect(all(servergroups.List(nova, nil), servergroups.ExtractServerGroups)).To(
			ContainElement(And(withID(groupID), HaveField("Name", run), HaveField("Members", ConsistOf(id)))))
	})

	It("take their ports, and list the addresses under the network's name", func() {
		Expect(awaitServer(id, "ACTIVE").Addresses).To(HaveKeyWithValue(run,
			ConsistOf(And(HaveKeyWithValue("addr", port.FixedIPs[0].IPAddress), HaveKeyWithValue("OS-EXT-IPS:type", "fixed")))))
		Expect(listPorts(ports.ListOpts{DeviceID: id})).To(ConsistOf(And(withID(port.ID), HaveField("DeviceOwner", "compute:"+zone))))
		Expect(errorOf(at.createServer(port.ID, nil, nil))).To(beRefused(http.StatusConflict, "is still in use"))
	})

	It("are listed by a regular expression, sought anywhere in the name", func() {
		Expect(list(run[3:])).To(ConsistOf(withID(id)))
		Expect(list("^" + run + `-a\.b$`)).To(ConsistOf(withID(id)))
		Expect(list(run + "...b")).To(ConsistOf(withID(id)))
		Expect(list(strings.ToUpper(run))).To(ConsistOf(withID(id)))
		Expect(list("^" + run + "$")).To(BeEmpty())
		Expect(errorOf(servers.List(nova, servers.ListOpts{Name: "("}).AllPages(ctx))).To(beRefused(http.StatusBadRequest))
	})

	It("have tags only in a new enough microversion", func() {
		older := *nova
		older.Microversion = ""
		Expect(servers.Get(ctx, &older, id).Extract()).To(HaveField("Tags", BeNil()))
		Expect(servers.Create(ctx, &older, servers.CreateOpts{
			Name: run, FlavorRef: at.flavorID, ImageRef: at.imageID, Networks: []servers.Network{{Port: spare.ID}}, Tags: []string{"a"},
		}, nil).Err).To(beRefused(http.StatusBadRequest, "'tags' was unexpected"))
	})

	DescribeTable("refuse with 400", func(fields, hints object, text string) {
		Expect(errorOf(at.createServer(spare.ID, fields, hints))).To(beRefused(http.StatusBadRequest, "badRequest", text))
	},
		Entry("an unknown flavor", object{"flavorRef": absentID}, nil, "Flavor "+absentID+" could not be found"),
		Entry("an unknown image", object{"imageRef": absentID}, nil, "Can not find requested image"),
		Entry("no image", object{"imageRef": ""}, nil, "Missing imageRef"),
		Entry("an unknown key pair", object{"key_name": "absent"}, nil, "Invalid key_name"),
		Entry("an unknown zone", object{"availability_zone": "absent"}, nil, "availability zone is not available"),
		Entry("an unknown port", object{"networks": []object{{"port": absentID}}}, nil, "Port id "+absentID+" could not be found"),
		Entry("an unknown group", nil, object{"group": absentID}, "Instance group "+absentID+" could not be found"),
		Entry("too much user data, and repeat it", object{"user_data": userData(mostUserData + 1)}, nil, userData(mostUserData+1)),
		Entry("a slash in a key of the metadata", object{"metadata": object{"a/b": "c"}}, nil, "does not match any of the regexes"),
		Entry("a long value in the metadata", object{"metadata": object{"a": strings.Repeat("x", 256)}}, nil, "is too long"),
		Entry("a slash in a tag", object{"tags": []string{"a/b"}}, nil, "does not match"),
		Entry("a tag of over 60 characters", object{"tags": []string{strings.Repeat("x", 61)}}, nil, "is too long"),
	)

	It("refuse an image that is not active, and a port with no address", func() {
		Expect(errorOf(at.createServer(spare.ID, object{"imageRef": newEmptyImage()}, nil))).To(beRefused(http.StatusBadRequest, "is not active"))
		bare := newPort(ports.CreateOpts{NetworkID: at.networkID, FixedIPs: []ports.IP{}})
		Expect(errorOf(at.createServer(bare.ID, nil, nil))).To(beRefused(http.StatusBadRequest, "requires a FixedIP"))
	})

	It("answer 403 when over a quota", func() {
		needStandIns()
		metadata := object{}
		for i := range 129 {
			metadata[fmt.Sprint("key", i)] = ""
		}
		Expect(errorOf(at.createServer(spare.ID, object{"metadata": metadata}, nil))).To(beRefused(http.StatusForbidden, "exceeds 128"))
	})

	It("go some time after they are deleted, and leave their ports behind, unbound", func() {
		awaitServer(id, "ACTIVE")
		Expect(servers.Delete(ctx, nova, id).Err).To(Succeed())
		if lingering, err := getServer(id); err == nil && lingering.Status != "DELETED" {
			Expect(lingering).To(And(HaveField("Status", "ACTIVE"), HaveField("TaskState", "deleting")))
		}
		deleteServer(id)
		Expect(list(run)).To(BeEmpty())
		Expect(getPort(port.ID)).To(And(HaveField("DeviceID", ""), HaveField("DeviceOwner", ""), HaveField("FixedIPs", port.FixedIPs)))
	})
})
