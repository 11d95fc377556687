package capo

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/yaml"
)

// Version is the API version that a release of CAPO stores.
type Version string

const (
	// V1Beta1 is a release up to 0.14, which serves that version alone.
	V1Beta1 Version = "v1beta1"
	// V1Beta2 is release 0.15, which serves both versions and converts between them.
	V1Beta2 Version = "v1beta2"

	v1alpha1 Version = "v1alpha1"
)

const group = "infrastructure.cluster.x-k8s.io"

func (v Version) apiVersion() string { return group + "/" + string(v) }

//go:embed fields.yaml
var fieldList []byte

// CRDs returns all seven kinds. They have no conversion webhook until Install gives them one.
func CRDs(stored Version) []*apiextensionsv1.CustomResourceDefinition {
	var fields struct{ Kinds map[string]fieldMap }
	if err := yaml.Unmarshal(fieldList, &fields); err != nil {
		panic(fmt.Errorf("fields.yaml: %w", err))
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, kind := range []struct {
		name, plural, short string
		alpha               bool
	}{
		{"OpenStackCluster", "openstackclusters", "osc", false},
		{"OpenStackClusterTemplate", "openstackclustertemplates", "osct", false},
		{"OpenStackMachine", "openstackmachines", "osm", false},
		{"OpenStackMachineTemplate", "openstackmachinetemplates", "osmt", false},
		{"OpenStackServer", "openstackservers", "oss", true},
		{"OpenStackFloatingIPPool", "openstackfloatingippools", "", true},
		{"OpenStackClusterIdentity", "openstackclusteridentities", "osci", true},
	} {
		shape := fields.Kinds[kind.name]
		var versions []apiextensionsv1.CustomResourceDefinitionVersion
		if kind.alpha {
			versions = append(versions, versionOf(v1alpha1, shape))
		} else if versions = append(versions, versionOf(V1Beta1, shape)); stored == V1Beta2 {
			versions = append(versions, versionOf(V1Beta2, newerShape(kind.name, shape)))
		}
		crd := newCRD(group, kind.name, kind.plural, versions...)
		crd.Labels = providerLabels()
		crd.Labels["cluster.x-k8s.io/v1beta1"] = string(V1Beta1)
		crd.Labels["cluster.x-k8s.io/"+string(stored)] = string(stored)
		crd.Spec.Names.ShortNames = strings.Fields(kind.short)
		if kind.name == "OpenStackClusterIdentity" {
			crd.Spec.Scope = apiextensionsv1.ClusterScoped
		}
		crds = append(crds, crd)
	}
	return crds
}

// InstallClusterAPIKinds gives a bare API server the kinds of Cluster API that a Fixture has, with no schemas.
func InstallClusterAPIKinds(ctx context.Context, config *rest.Config) error {
	var crds []*apiextensionsv1.CustomResourceDefinition
	for group, kinds := range map[string][]string{
		"cluster.x-k8s.io":              {"Cluster", "ClusterClass", "Machine", "MachineSet", "MachineDeployment", "MachinePool"},
		"controlplane.cluster.x-k8s.io": {"KubeadmControlPlane", "KubeadmControlPlaneTemplate"},
		"bootstrap.cluster.x-k8s.io":    {"KubeadmConfig", "KubeadmConfigTemplate"},
	} {
		for _, kind := range kinds {
			plural := strings.Replace(strings.ToLower(kind)+"s", "classs", "classes", 1)
			crds = append(crds, newCRD(group, kind, plural, versionOf("v1beta2", fieldMap{"spec": "map", "status": "map"})))
		}
	}
	return installCRDs(ctx, config, crds...)
}

func installCRDs(ctx context.Context, config *rest.Config, crds ...*apiextensionsv1.CustomResourceDefinition) error {
	client, err := clientset.NewForConfig(config)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if _, err := client.ApiextensionsV1().CustomResourceDefinitions().Create(ctx, crd, metav1.CreateOptions{FieldManager: "clusterctl"}); err != nil {
			return err
		}
	}
	return wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(context.Context) (bool, error) {
		served, err := restmapper.GetAPIGroupResources(client.Discovery())
		mapper := restmapper.NewDiscoveryRESTMapper(served)
		return !slices.ContainsFunc(crds, func(crd *apiextensionsv1.CustomResourceDefinition) bool {
			versions, _ := mapper.RESTMappings(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind})
			return len(versions) < len(crd.Spec.Versions)
		}), err
	})
}

// newCRD stores the last of its versions.
func newCRD(group, kind, plural string, versions ...apiextensionsv1.CustomResourceDefinitionVersion) *apiextensionsv1.CustomResourceDefinition {
	versions[len(versions)-1].Storage = true
	return &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped, Versions: versions,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural, Categories: []string{"cluster-api"}},
		},
	}
}

func versionOf(name Version, shape fieldMap) apiextensionsv1.CustomResourceDefinitionVersion {
	version := apiextensionsv1.CustomResourceDefinitionVersion{
		Name: string(name), Served: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: new(schemaOf(shape))},
	}
	if shape["status"] != nil {
		version.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	}
	return version
}

// schemaOf reads the notation of fields.yaml.
func schemaOf(shape any) apiextensionsv1.JSONSchemaProps {
	switch shape := shape.(type) {
	case []any:
		return apiextensionsv1.JSONSchemaProps{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(schemaOf(shape[0]))}}
	case fieldMap:
		props := apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{}}
		required, _ := shape["required"].([]any)
		for name, field := range shape {
			if name != "required" {
				props.Properties[name] = schemaOf(field)
			}
			if slices.Contains(required, any(name)) {
				props.Required = append(props.Required, name)
			}
		}
		slices.Sort(props.Required)
		return props
	}
	switch shape {
	case "set":
		props := schemaOf([]any{"string"})
		props.XListType = new("set")
		return props
	case "map":
		return apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	}
	return apiextensionsv1.JSONSchemaProps{Type: fmt.Sprint(shape)}
}

// newerShape derives a kind's v1beta2 fields from its v1beta1 fields.
func newerShape(kind string, older fieldMap) fieldMap {
	shape := clone(older)
	moveFields(kind, shape, V1Beta2)
	if kind == "OpenStackClusterTemplate" {
		put(shape, "spec.template.metadata", fieldMap{"labels": "map", "annotations": "map"})
	}
	for _, gone := range []string{"status.ready", "status.failureReason", "status.failureMessage"} {
		take(shape, gone)
	}
	if take(shape, "status.failureDomains") != nil {
		put(shape, "status.failureDomains", []any{fieldMap{"required": []any{"name"}, "name": "string", "controlPlane": "boolean", "attributes": "map"}})
	}
	for _, condition := range find(shape, "status.conditions") {
		delete(condition, "severity")
		condition["observedGeneration"] = "integer"
	}
	return shape
}
