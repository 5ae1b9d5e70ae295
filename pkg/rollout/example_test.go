package rollout_test

import (
	"fmt"

	"example.com/kubectl-release/pkg/rollout"
)

func ExampleSimulate() {
	events, err := rollout.Simulate(rollout.Simulation{Replicas: 2, MaxSurge: "50%", MaxUnavailable: "1"})
	if err != nil {
		panic(err)
	}
	last := events[len(events)-1]
	fmt.Printf("at most %d pods, at least %d available\n", last.Budget.Ceiling, last.Budget.Floor)
	fmt.Println(events[0].Message)
	fmt.Println(last.Message)
	// Output:
	// at most 3 pods, at least 1 available
	// Starting new pods: the ceiling (maxSurge) allows more.
	// 2 of 2 updated and available.
}
