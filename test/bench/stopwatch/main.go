// Command stopwatch runs its arguments, and writes what that cost to file 3 as JSON.
//
// It is a small program of its own because Linux counts the memory of a parent in its child's peak, and the
// benchmark, which also plays the kubelets, is larger than what it measures.
package main

import (
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

func main() {
	syscall.CloseOnExec(3)
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	err := cmd.Run()
	end, state := time.Now(), cmd.ProcessState
	if state == nil {
		log.Fatal(err)
	}
	memory := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		memory *= 1024
	}
	err = json.NewEncoder(os.NewFile(3, "report")).Encode(map[string]any{
		"Wall": end.Sub(start), "CPU": state.UserTime() + state.SystemTime(), "Memory": memory, "End": end, "Code": state.ExitCode(),
	})
	if err != nil {
		log.Fatal(err)
	}
}
