// Package simulate proves the pipeline's promises. It holds only tests.
//
// TestSchedules drives the real pipeline and engine with seeded schedules of
// crashes, stalls and redeploys, and holds the outputs against the same query
// run over the events in one go. TestGuards takes each guard out in turn, to
// show that it can fail. docs/reference/verification.md has the commands.
package simulate
