package scaleset

import (
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// A DriverState is what a run remembers of its set, beyond what the scheduler does.
type DriverState struct {
	Identity string `json:"identity"`
	// Rollout is the name on the run's undo note. Former is an earlier run's note, which this one took over.
	Rollout string     `json:"rollout,omitempty"`
	Former  *plan.Note `json:"former,omitempty"`
	// Undo is what the note must say, beside the suspensions.
	Undo plan.Note `json:"undo,omitzero"`
	// Off is true while an instance that the run deallocated is not running.
	Off bool `json:"off,omitempty"`
	// Changes are what the rollout does to the model, and what a rollback undoes.
	Changes []field.Change `json:"changes,omitempty"`
	// Inherited has the labels of the changes that an earlier attempt wrote.
	Inherited []string `json:"inherited,omitempty"`
	// Pins is true if a rollback names the image version that worked, in the place of
	// latest. Unpinned is true if it should, but automatic OS upgrades forbid that.
	Pins       bool       `json:"pins,omitempty"`
	Unpinned   bool       `json:"unpinned,omitempty"`
	Withdrawal withdrawal `json:"withdrawal,omitzero"`
	// Removes is how many instances a lower count deletes, which ShrinkLast holds
	// back until the release has proved itself.
	Removes    int  `json:"removes,omitempty"`
	ShrinkLast bool `json:"shrink_last,omitempty"`
	// KeepsCount is true if a rollback may not lower the count again.
	KeepsCount bool `json:"keeps_count,omitempty"`
	// GrowLast holds new instances back until the release has proved itself.
	GrowLast bool `json:"grow_last,omitempty"`
	// Flexible is true if the members are VMs, which never say that they lag.
	Flexible bool `json:"flexible,omitempty"`
	// ExternallyManaged is true if another tool owns the model, so that its changes
	// are rolled out and are no conflict. Mark is that tool's fingerprint of the custom data.
	ExternallyManaged bool   `json:"yields,omitempty"`
	Mark              string `json:"mark,omitempty"`
	// Mode is the upgrade mode, in lower case.
	Mode string `json:"mode"`
	// Upgrade is when Azure's last rolling upgrade began, before the run's write.
	Upgrade string `json:"upgrade,omitempty"`
	// Awaited counts the polls at which Azure had yet to start on that write.
	Awaited int `json:"awaited,omitempty"`
	// Surge is how many spare instances the roll has.
	Surge int `json:"surge,omitempty"`
	// Rounds are the instances that rebalancing replaces, a batch at a time.
	Rounds [][]string `json:"rounds,omitempty"`
	// Adding is the scale-out that is under way, or was last.
	Adding addition `json:"adding,omitzero"`
	// Roll is false if no instance is to be touched or judged.
	Roll bool `json:"roll,omitempty"`
	// Suspended holds the paths of what is switched off for the length of the roll.
	Suspended []string `json:"suspended,omitempty"`
	// Secrets are the sealed secrets that the model held before.
	Secrets []field.Setting `json:"secrets,omitempty"`

	Forward goal `json:"forward"`
	Back    goal `json:"back"`
	// Agent is true if the model gives an instance a guest agent.
	Agent bool `json:"agent,omitempty"`

	// Guard and Whole are digests of the model, by which a change by someone else shows.
	Guard       string `json:"guard"`
	Whole       string `json:"whole"`
	HashVersion int    `json:"hash_version"`
	// Breached is true while the model is known to differ from Guard.
	Breached bool `json:"breached,omitempty"`
	// Explained counts the polls for which a harmless change to the model, such as
	// a tag, still accounts for instances that Azure calls out of date again.
	Explained int `json:"explained,omitempty"`
	// Suspected is when, by Azure's clock, such instances were first seen without an explanation.
	Suspected time.Time `json:"suspected,omitzero"`
	// UndetectedChange is true once the model has changed in a way that no read shows.
	UndetectedChange bool `json:"tainted,omitempty"`

	// Needs, NewPending and Deallocate are those of an instance that appears with the old model.
	Needs      field.Action       `json:"needs,omitempty"`
	NewPending []string           `json:"gains,omitempty"`
	Deallocate bool               `json:"deallocate,omitempty"`
	Members    map[string]*member `json:"members"`
}

// A goal is what an instance must show once the run has finished in one direction.
type goal struct {
	// Values are the fields that an instance's document shows, the image aside.
	Values []field.Setting `json:"values,omitempty"`
	// Reports is true if the model has the Application Health extension.
	Reports bool `json:"reports,omitempty"`
	// Named is the version as the model names it, which may be latest.
	Named string `json:"named,omitempty"`
	// Line and Version name the image. Line is empty if the image is no concern.
	Line    string `json:"line,omitempty"`
	Version string `json:"version,omitempty"`
	// Floats is true if the model follows the newest version, so that a reimage
	// must name the one that it wants.
	Floats bool `json:"floats,omitempty"`
	// UserData is a digest, and empty if user data is no concern.
	UserData string `json:"user_data,omitempty"`
}

// A member is what a run remembers of one instance.
type member struct {
	// Needs is the action that the plan found it to need.
	Needs field.Action `json:"needs,omitempty"`
	// Update is true if that action starts with an update to the model.
	Update bool   `json:"update,omitempty"`
	Skip   string `json:"skip,omitempty"`
	// Deallocate is true if it can take the model only while deallocated.
	Deallocate bool `json:"deallocate,omitempty"`
	// AddedBy names the stage in which azroll added it to the set.
	AddedBy string `json:"added_by,omitempty"`
	// Unproven is true if azroll may have added it, but cannot tell.
	Unproven bool `json:"unproven,omitempty"`
	// Retires is true if it is to be replaced, and so is not worth changing.
	Retires bool `json:"retires,omitempty"`
	// Pending and NewPending name the fields for which it needs an action whose effect no
	// read will show. Pending dates from before the run, and NewPending from the run's write.
	Pending    []string `json:"owes,omitempty"`
	NewPending []string `json:"gains,omitempty"`
	// EarlierPending is the same for an earlier attempt's write, which only a rollback must deliver again.
	EarlierPending []string `json:"gained,omitempty"`
	// Failure is how its update failed. The scheduler acts on it once the instance is started again.
	Failure string `json:"failure,omitempty"`
	// LeftOff is true if an earlier run left it deallocated. Canary is true if it took
	// the release in an earlier run, and has yet to pass the health gate with it.
	LeftOff bool `json:"left_off,omitempty"`
	Canary  bool `json:"canary,omitempty"`

	// Version is the image version that it began with.
	Version string `json:"version,omitempty"`
	// UpToDate is true if it began with all of the old model.
	UpToDate bool `json:"level,omitempty"`
	// Broken is true if it began unhealthy.
	Broken bool `json:"broken,omitempty"`
	// Appeared is the run's direction when it was first seen, if that was after the plan.
	Appeared scheduler.Direction `json:"appeared,omitempty"`
	// Born equals Appeared if it was certainly made from that direction's model.
	Born scheduler.Direction `json:"born,omitempty"`
	// Missed is true if it appeared while the release was out of the model.
	Missed bool `json:"missed,omitempty"`
	// Took is true once it has, or may have, some of the new model.
	Took bool `json:"took,omitempty"`
	// Provisioned is when its last operation had ended, as Azure showed before
	// the run sent it any in its current direction.
	Provisioned time.Time `json:"provisioned,omitzero"`
	// Current is the direction whose model Azure has said that it has.
	Current scheduler.Direction `json:"current,omitempty"`
	// Reports is true once it has reported its health, so that silence is a bad sign.
	Reports bool `json:"reports,omitempty"`

	// UserData is the digest of its user data after ReadAfter operations.
	UserData  string `json:"user_data,omitempty"`
	ReadAfter int    `json:"read_after,omitempty"`
}

// newGoal says what instances must show once they have taken the changes, which
// result in the given model.
func newGoal(model Model, changes []field.Change) goal {
	image := model.image()
	g := goal{Floats: image.Floats(), Named: image.Version, Reports: model.reports()}
	for _, c := range changes {
		switch {
		case isImage(c.Field):
			g.Line = image.Line()
			if !g.Floats {
				g.Version = image.Version
			}
		case c.Field == userData:
			g.UserData = userDataDigest(Fields.Must(userData).Read(model))
		case isObservable(c):
			g.Values = append(g.Values, setting(c))
		}
	}
	return g
}

func (m *DriverState) goal(direction scheduler.Direction) goal {
	if direction == scheduler.Back {
		return m.Back
	}
	return m.Forward
}

// Rolling reports whether Azure keeps a record of rolling upgrades for the set.
func (m *DriverState) Rolling() bool { return m.Mode == rolling }

// azureRolls reports whether a write makes Azure itself update the instances.
func (m *DriverState) azureRolls() bool { return m.Mode != manual }

func setting(c field.Change) field.Setting {
	return field.Setting{Field: c.Field, Key: c.Key, Value: c.To}
}

func isImage(name string) bool { return name == imageID || Fields.Must(name).In(imageReference) }
