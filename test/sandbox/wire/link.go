// Package wire puts things between a client and the sandbox's API server: a proxy that records requests and
// injects faults, and a link that adds distance.
package wire

import (
	"context"
	"net"
	"strings"
	"sync"
	"time"
)

// Link returns a loopback address that leads to target, an https:// address, with the given round-trip time,
// until ctx ends. It works on TCP, so each handshake costs its round trips, and data in flight overlaps.
func Link(ctx context.Context, target string, roundTrip time.Duration) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go connect(ctx, client, strings.TrimPrefix(target, "https://"), roundTrip)
		}
	}()
	return "https://" + listener.Addr().String(), nil
}

func connect(ctx context.Context, client net.Conn, target string, roundTrip time.Duration) {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	// The kernel has already answered the client's SYN, so TCP's own handshake is paid for here.
	time.Sleep(roundTrip)
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	var directions sync.WaitGroup
	directions.Go(func() { carry(server, client, roundTrip/2) })
	directions.Go(func() { carry(client, server, roundTrip/2) })
	directions.Wait()
}

// carry writes each piece of data a fixed time after it was read, and closes to when from ends.
func carry(to, from net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 4096)
	go func() {
		defer close(inFlight)
		buf := make([]byte, 256<<10)
		for {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			inFlight <- packet{append([]byte(nil), buf[:n]...), time.Now().Add(delay)}
		}
	}()
	defer to.Close()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		// After a failure the rest is drained; the other direction notices it and closes from.
		_, _ = to.Write(p.data)
	}
}
