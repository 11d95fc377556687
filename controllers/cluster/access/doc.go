// Package access decides who may connect to a cluster's API, what to write to make
// that so, and whether it is so. It is pure: it sends no request and reads no clock.
//
//	Inputs, Evidence    ── NewPlan ──▶ Plan
//	Plan, Evidence, now ── NextListenerWrite, GroupChange ──▶ the writes to make
//	Plan, Evidence, now ── Judge ──▶ Verdict ── Render ──▶ status
//
// True is never the default. It takes fresh evidence for every link between a client
// and an API server, so the zero Evidence is Unknown.
package access
