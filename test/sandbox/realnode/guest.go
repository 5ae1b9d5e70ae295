package realnode

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"example.com/kubectl-release/test/sandbox/tools"
)

//go:embed files
var files embed.FS

// buildInitrd packs what the kernel needs to find its disk and its network, and returns the archive's path.
func buildInitrd(ctx context.Context, d debian, dir string) (string, error) {
	copies := map[string]string{"busybox": d.path(busybox)}
	for i, module := range []string{
		"drivers/virtio/virtio_ring", "drivers/virtio/virtio", "drivers/virtio/virtio_pci_modern_dev",
		"drivers/virtio/virtio_pci_legacy_dev", "drivers/virtio/virtio_pci", "drivers/block/virtio_blk",
		"net/core/failover", "drivers/net/net_failover", "drivers/net/virtio_net", "drivers/net/veth", "fs/overlayfs/overlay",
	} {
		path, err := d.find("lib/modules/*/kernel/" + module + ".ko")
		if err != nil {
			return "", err
		}
		copies[fmt.Sprintf("%02d-%s", i, filepath.Base(path))] = path
	}
	tree := filepath.Join(dir, "boot")
	if err := writeTree(tree, copies); err != nil {
		return "", err
	}
	pack := []string{"/bin/sh", "-c", "./busybox find . | ./busybox cpio -o -H newc >../initrd"}
	return filepath.Join(dir, "initrd"), run(ctx, tree, pack)
}

// buildDisk makes the guest's root file system, and returns the image's path.
func buildDisk(ctx context.Context, d debian, o Options) (string, error) {
	copies, err := guestPrograms(ctx, d)
	if err != nil {
		return "", err
	}
	tree := filepath.Join(o.Dir, "root")
	if err := writeTree(tree, copies); err != nil {
		return "", err
	}
	err = errors.Join(
		os.WriteFile(filepath.Join(tree, "etc", "sandbox.crt"), o.Certificate, 0o600),
		os.WriteFile(filepath.Join(tree, "etc", "token"), []byte(o.Token), 0o600),
	)
	if err != nil {
		return "", err
	}
	disk := filepath.Join(o.Dir, "disk.img")
	if err := run(ctx, o.Dir, d.command("sbin/mke2fs", "-q", "-t", "ext4", "-d", tree, disk, "4G")); err != nil {
		return "", err
	}
	return disk, os.RemoveAll(tree)
}

// guestPrograms maps the path of each program and library in the guest to its path on this machine.
func guestPrograms(ctx context.Context, d debian) (map[string]string, error) {
	copies := map[string]string{
		"bin/busybox":                 d.path(busybox),
		"bin/runc":                    d.path("usr/sbin/runc"),
		"bin/containerd":              d.path("usr/bin/containerd"),
		"bin/containerd-shim-runc-v2": d.path("usr/bin/containerd-shim-runc-v2"),
		"lib/libseccomp.so.2":         d.path("usr", libraries, "libseccomp.so.2"),
		"lib64/" + loader:             d.path(libraries, loader),
	}
	for _, library := range []string{"libc.so.6", "libpthread.so.0", "libresolv.so.2"} {
		copies["lib/"+library] = d.path(libraries, library)
	}
	for _, plugin := range []string{"host-local", "loopback", "ptp"} {
		copies["opt/cni/bin/"+plugin] = d.path("usr/lib/cni", plugin)
	}
	fromConda, err := tools.FromConda()
	if err != nil {
		return nil, err
	}
	names := []string{"kubelet"}
	if !fromConda {
		// Debian's containerd is too old for the kubelet that Go builds.
		names = append(names, "containerd", "containerd-shim-runc-v2")
	}
	for _, name := range names {
		copies["bin/"+name], err = tools.Path(ctx, name)
		if err != nil {
			return nil, err
		}
	}
	return copies, nil
}

// writeTree fills dir with the folder of the same name under files/, and with copies of programs.
func writeTree(dir string, copies map[string]string) error {
	embedded, err := fs.Sub(files, "files/"+filepath.Base(dir))
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, embedded); err != nil {
		return err
	}
	for to, from := range copies {
		content, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		to = filepath.Join(dir, to)
		if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, 0o755)); err != nil {
			return err
		}
	}
	return os.Chmod(filepath.Join(dir, "init"), 0o755)
}

func run(ctx context.Context, dir string, command []string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("build the guest: %s: %w\n%s", cmd, err, out)
	}
	return nil
}
