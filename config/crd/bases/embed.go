// Package bases holds the generated CRDs, so that admission and the plug-in read the same limits as the API server.
package bases

import "embed"

// Files is this directory. The pattern matches this file too, so that the package loads while the CRDs are regenerated.
//
//go:embed *
var Files embed.FS
