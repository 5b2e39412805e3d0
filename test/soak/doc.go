// Package soak is a seeded fault simulation, and holds only tests. Each seed
// draws a fleet, a request, an operator's orders and a period of faults, runs
// the real engine through them in virtual time, and checks the safety rules
// against the simulator's own score and truth.
//
// `make soak SEEDS=1 FIRST=K` repeats seed K and prints all that happened in it.
package soak
