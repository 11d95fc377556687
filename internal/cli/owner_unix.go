//go:build unix

package cli

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner matters under sudo, which would otherwise leave the user a file of root's.
func keepOwner(file *os.File, like fs.FileInfo) error {
	if owner, ok := like.Sys().(*syscall.Stat_t); ok {
		// A user may own a file whose group is not theirs to give. That is no loss unless the group has a right to it.
		if err := file.Chown(int(owner.Uid), int(owner.Gid)); int(owner.Uid) != os.Getuid() || like.Mode()&0o070 != 0 {
			return err
		}
	}
	return nil
}
