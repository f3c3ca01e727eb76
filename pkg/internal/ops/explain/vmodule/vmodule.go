// Package vmodule holds the logging flag that package explain needs from a scheduler, so that a plan can set it without linking explain.
package vmodule

// Scheduler is the --vmodule that makes upstream's scheduler log its scores and outcomes. Unlike -v=10
// it leaves the rest quiet, which would include the body of every request.
const Scheduler = "schedule_one=10"
