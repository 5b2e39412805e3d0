// Package scenario tests the real engine against the simulated Azure, in
// virtual time. It holds no product code.
//
// Each file in testdata tells one story: a comment, a script, and then the
// fleet and the requests that the script uses. Scripts are run by
// [github.com/rogpeppe/go-internal/testscript].
//
//	go test ./test/scenario -run Scenarios/cases/b2 -v   # one story, with its history
//	go test ./test/scenario -run Scenarios -switches     # under every simulator switch
//	go test ./test/scenario -run AtEvery -every-call     # the whole sweeps, not a fixed sample
//	go test ./test/scenario -run '^$' -bench .           # azroll's own cost, at scale
//
// In scripts and their files, $SETS/web is the ID of the scale set web,
// $VMS/db that of the VM db,
// $POOLS/apps that of the pool apps in the cluster aks, and $GROUP that of their
// resource group. The env command sets further variables. A
// line that starts with [SWITCH] runs only under that switch of the simulator.
//
// # Doing things
//
//	fleet FILE [-controller]  start a new world; the controller acts only on tagged targets
//	                          with -events after that, Event Grid tells it what happens
//	                          -start TIME replaces Monday 2027-01-04T09:00:00Z
//	adopt                     make the newest rollout, which azroll began itself, the default NAME
//	use TARGET                say which scale set or cluster the checks are about
//	plan FILE [CHECK...]      plan a request, and check the plan of its first target
//	submit FILE               start a rollout; -expect takes only the plan last shown
//	apply FILE                submit, then settle
//	send FILE                 put the file on the queue as it is
//	pause, cancel, rollback   steer a rollout: each takes [NAME]
//	resume [NAME] [--skip ID]... [--strategy KEY=VALUE]...
//	retry [NAME] [--file FILE]
//	review [NAME]             note the digest that waits for an approval
//	approve [NAME] [--digest DIGEST]   by default, the one last reviewed
//
// NAME defaults to that of the last request. To submit or steer as someone other
// than "operator", add --as WHO. With ! before it, a command must be refused.
//
// # Letting time pass
//
//	run DURATION              such as run 5m
//	settle [NAME]             until the rollout has ended or needs a person
//	until ASSERTION           such as until some machines wipes=1
//	mark                      forget the calls so far, and count "at" from now
//
// # Making trouble
//
//	inject EVENT              an event of a fleet file, such as inject 'scale_out: 2'
//	remove ID                 someone else deletes a target, such as remove $SETS/web
//	publish FILE [N]          Event Grid delivers the file, or N copies over the next minute
//	restart                   replace the engine with a new one
//	lose-state                do that, and empty its store and its queue, as on a new CI runner
//	crash before|after CALL   kill it at the next call that fits, such as 'POST .*/reimage'
//	lose N                    lose the next N messages that the engine sends
//	redeliver DURATION        from now on, deliver each message again that much later
//
// # Looking for drift
//
//	drift [FILE...]           compare Azure with the files, or with the last applied requests
//	sweep                     start a sweep, give it five minutes, then do as drift does
//	leaves KIND...            this world ends with these kinds of drift, on purpose
//
// When a story ends, or starts a new world, drift must find nothing on a target
// whose last rollout succeeded, or else exactly the kinds that leaves named.
//
// # Assertions
//
// A CHECK is FIELD, an operator and a value, with no spaces between them, such
// as state=succeeded, max_down<=2 or reason~'instance 3'. The operators are =,
// !=, <, <=, >, >=, ~ (fits the regular expression) and !~. A field is a path
// into the subject's JSON, and "FIELD=" says that it is absent or empty.
//
//	rollout [NAME] CHECK...   the status, with "stage", and as "result" its reason and notes
//	refusal CHECK...          why the last command was refused
//	score CHECK...            the simulator's score
//	machine ID CHECK...       the truth about a machine, its "extensions" and what Azure hides
//	pool NAME CHECK...        the truth about a pool, and its "properties" as AKS returns them
//	workload NAME CHECK...    its ready replicas, the fewest so far, and its pods' moves
//	wave|target NAME CHECK... one row of the list waves or targets
//	inorder PATTERN...        the targets whose names fit each were written to, all before the next's
//	model CHECK...            the target, as Azure returns it
//	platform CHECK...         executions, failures, crashes, messages and events
//	logged|unlogged PATTERN   the log has, or has not, a line that fits
//	hidden FILE               the file's text is in no plan, status, history, log or message
//	forgotten FILE            nor is it in the store
//
// A quantifier says how many rows of a list pass all the checks. Those after
// "where" choose the rows, and all needs at least one.
//
//	all|some|no|exactly N|atmost N  LIST [CHECK...] [where CHECK...]
//
//	machines    the truth about each machine
//	pools, nodes, workloads   the same for the cluster
//	planned     each machine in the last plan
//	progress    each machine in the rollout's status
//	waves       each wave in the rollout's status
//	targets     each target there, with its "name", its "writes", the most targets written
//	            to "at_once" with it, and the image "versions" that its machines really run
//	events      the rollout's history
//	rollouts    the list of rollouts
//	checked     each target in the last report of drift
//	findings    its findings, each with the "target" by name, "changed_by" and "repair"
//	calls       calls to Azure: method, path, body, status, and "at" in seconds
//	writes      the calls that ask for a change
//
// Every story runs under the role in infra/azure/roles/controller.json, and fails
// if a call needs an action that the role lacks. A fleet's "denied" takes rights away.
//
// Whatever it says, a story also fails if a message was dead-lettered, an event
// could not happen, an action named no instances, a data disk was wiped, a pod
// left other than by eviction, or a cluster was without a Ready System pool.
package scenario
