package realnode

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"example.com/kubectl-release/test/sandbox/tools"
)

// The files under files/ repeat these names and addresses. The addresses exist only inside the emulator.
const (
	// Name is the node's.
	Name = "real-node"
	// Registry is the host of the only images that the node can pull.
	Registry = "registry.test"
	// KubeletAddress is where the node says that its kubelet listens.
	KubeletAddress = "10.0.2.15:10250"

	apiAddress      = "10.0.2.100:6443"
	registryAddress = "10.0.2.100:5000"
)

// Options says how the node and the control plane reach each other.
type Options struct {
	Dir         string // for the guest's disk
	APIPort     int    // on loopback
	KubeletPort int    // a free one on loopback, which will lead to KubeletAddress
	Certificate []byte // what the API server shows, both as a server and as a client
	Token       string // the kubelet's
}

// Prepare builds the guest, serves the registry until ctx ends, and returns the command that runs the guest.
func Prepare(ctx context.Context, o Options) ([]string, error) {
	dir, err := tools.Debian(ctx, "qemu-system-x86", "e2fsprogs", "linux-image-cloud-amd64", "busybox-static",
		"containerd", "runc", "containernetworking-plugins")
	if err != nil {
		return nil, fmt.Errorf("the real node needs Debian 12 on amd64: %w", err)
	}
	d := debian(dir)
	kernel, err := d.find("boot/vmlinuz-*")
	if err != nil {
		return nil, err
	}
	initrd, err := buildInitrd(ctx, d, o.Dir)
	if err != nil {
		return nil, err
	}
	disk, err := buildDisk(ctx, d, o)
	if err != nil {
		return nil, err
	}
	registryPort, err := serveRegistry(ctx, d.path(busybox))
	if err != nil {
		return nil, err
	}
	return d.command("usr/bin/qemu-system-x86_64",
		"-L", d.path("usr/share/qemu"), "-L", d.path("usr/share/seabios"),
		"-accel", "tcg", "-cpu", "Nehalem", "-m", "3G",
		"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-serial", "stdio",
		"-kernel", kernel, "-initrd", initrd, "-append", "console=ttyS0 quiet panic=-1 mitigations=off norandmaps",
		"-drive", "format=raw,if=virtio,cache=unsafe,file="+disk,
		"-device", "virtio-net-pci,netdev=net,romfile=", "-netdev", network(d, o, registryPort),
	), nil
}

// network cuts the guest off from everything but the forwarded ports.
func network(d debian, o Options, registryPort int) string {
	// Only a rule that runs a command carries more than one connection.
	forward := func(address string, port int) string {
		return fmt.Sprintf("guestfwd=tcp:%s-cmd:'%s' nc 127.0.0.1 %d", address, d.path(busybox), port)
	}
	return strings.Join([]string{
		"user", "id=net", "restrict=on", "ipv6=off",
		forward(apiAddress, o.APIPort), forward(registryAddress, registryPort),
		fmt.Sprintf("hostfwd=tcp:127.0.0.1:%d-%s", o.KubeletPort, KubeletAddress),
	}, ",")
}

// debian is a folder of unpacked packages.
type debian string

const (
	busybox   = "bin/busybox"
	libraries = "lib/x86_64-linux-gnu"
	loader    = "ld-linux-x86-64.so.2"
)

func (d debian) path(parts ...string) string {
	return filepath.Join(string(d), filepath.Join(parts...))
}

func (d debian) find(pattern string) (string, error) {
	paths, _ := filepath.Glob(d.path(pattern)) // only a malformed pattern is an error
	if len(paths) == 0 {
		return "", fmt.Errorf("the real node needs Debian 12 on amd64: there is no %s", d.path(pattern))
	}
	return paths[0], nil
}

// command runs a program with the unpacked libraries, which this machine may lack.
func (d debian) command(program string, args ...string) []string {
	return append([]string{
		"/usr/bin/env", "QEMU_MODULE_DIR=" + d.path("usr", libraries, "qemu"), "MKE2FS_CONFIG=" + d.path("etc/mke2fs.conf"),
		d.path(libraries, loader), "--library-path", d.path(libraries) + ":" + d.path("usr", libraries), d.path(program),
	}, args...)
}
