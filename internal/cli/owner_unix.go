//go:build unix

package cli

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives file the owner of like. Without it, a run under sudo would leave the user a file that root owns.
func keepOwner(file *os.File, like fs.FileInfo) error {
	if owner, ok := like.Sys().(*syscall.Stat_t); ok {
		// Chown fails for a group that the user is not in. That matters only if
		// the owner differs or the group has permissions.
		if err := file.Chown(int(owner.Uid), int(owner.Gid)); int(owner.Uid) != os.Getuid() || like.Mode()&0o070 != 0 {
			return err
		}
	}
	return nil
}
