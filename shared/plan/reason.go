package plan

import "fmt"

// A Reason explains a refusal, a wait or a result: Code to programs, and
// Message to people.
type Reason struct {
	Code    Code   `json:"reason_code"`
	Message string `json:"reason"`
}

// A Code is a stable name for a reason.
type Code string

// Because returns a reason with a formatted message.
func Because(code Code, format string, args ...any) *Reason {
	return &Reason{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Error lets a reason travel as the error of a call that was refused.
func (r *Reason) Error() string { return r.Message }

// Why a request is refused.
const (
	InvalidRequest     Code = "invalid_request"
	NameTaken          Code = "name_taken"
	TargetNotFound     Code = "target_not_found"
	TargetExists       Code = "target_exists"
	NotAuthorized      Code = "not_authorized"
	NotOptedIn         Code = "not_opted_in"
	OwnerLimit         Code = "owner_limit"
	Unsupported        Code = "unsupported"
	TooDisruptive      Code = "too_disruptive"
	WouldLoseConfig    Code = "would_lose_config"
	PreflightFailed    Code = "preflight_failed"
	NeedsApproval      Code = "needs_approval"
	SecretUnusable     Code = "secret_unusable"
	NeedsNewPool       Code = "needs_new_pool"
	PoolNameTaken      Code = "pool_name_taken"
	CannotDrain        Code = "cannot_drain"
	ClusterUnreachable Code = "cluster_unreachable"
	NoHealthSignal     Code = "no_health_signal"
	PlanChanged        Code = "plan_changed"
	Superseded         Code = "superseded"
	WrongState         Code = "wrong_state"
	Irreversible       Code = "irreversible"
)

// What an unfinished rollout is doing or waiting for.
const (
	Starting         Code = "starting"
	TargetLocked     Code = "target_locked"
	UndoNote         Code = "undo_note"
	TargetBusy       Code = "target_busy"
	Throttled        Code = "throttled"
	AzureUnavailable Code = "azure_unavailable"
	Working          Code = "working"
	ProvingCanary    Code = "proving_canary"
	BudgetExhausted  Code = "budget_exhausted"
	AwaitingTurn     Code = "awaiting_turn"
	OutsideWindow    Code = "outside_window"
	AlertUnreadable  Code = "alert_unreadable"
	Watching         Code = "watching"
	InDoubt          Code = "in_doubt"
	SharedOutage     Code = "shared_outage"
	Unproven         Code = "unproven"
	Baking           Code = "baking"
	ModelChanged     Code = "model_changed"
	ByOperator       Code = "by_operator"
)

// How a rollout ends or fails.
const (
	Done            Code = "done"
	NothingToDo     Code = "nothing_to_do"
	ModelOnly       Code = "model_only"
	LeftBehind      Code = "left_behind"
	Unhealthy       Code = "unhealthy"
	ActionFailed    Code = "action_failed"
	DrainBlocked    Code = "drain_blocked"
	AlertFiring     Code = "alert_firing"
	FailedElsewhere Code = "failed_elsewhere"
	NotStarted      Code = "not_started"
	RollbackFailed  Code = "rollback_failed"
)
