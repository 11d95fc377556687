package connection

import "context"

type namespaceKey struct{}

// ForNamespace returns a context whose requests count against a namespace's share.
func ForNamespace(ctx context.Context, namespace string) context.Context {
	return context.WithValue(ctx, namespaceKey{}, namespace)
}

// namespaceOf returns whose share a request counts against.
func namespaceOf(ctx context.Context) string {
	namespace, _ := ctx.Value(namespaceKey{}).(string)
	return namespace
}
