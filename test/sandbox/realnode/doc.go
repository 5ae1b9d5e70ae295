// Package realnode gives the sandbox one real node: a kubelet, containerd and runc in a guest that QEMU emulates.
// It needs Debian 12 on amd64, but neither root nor KVM. The guest reaches two loopback ports and nothing else:
// the API server's, and a small registry's.
//
// The node has one CPU and 3 GiB. It has no Services, DNS or storage driver, so pods that talk to each other use
// hostNetwork. It pulls images side by side, so that a slow pull holds up no other test.
//
// # Images
//
// Every image under registry.test/ is busybox, and sleeps until it is stopped. Words in its tag choose what the
// registry does. They combine, and times count from the first request for that image.
//
//	never-pulls          404 forever
//	unavailable-for-5s   503 for that long
//	pull-takes-30s       a layer takes that long to arrive
package realnode
