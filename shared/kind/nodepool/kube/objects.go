package kube

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/azroll/azroll/shared/kind/nodepool/drain"
)

// These types hold the fields of Kubernetes' objects that a drain reads. A
// snapshot is the same types encoded again, so none may have a place for a secret.

const (
	nodesPath   = "/api/v1/nodes"
	podsPath    = "/api/v1/pods"
	claimsPath  = "/api/v1/persistentvolumeclaims"
	volumesPath = "/api/v1/persistentvolumes"
	budgetsPath = "/apis/policy/v1/poddisruptionbudgets"
)

type metadata struct {
	Name              string            `json:"name"`
	Namespace         string            `json:"namespace,omitempty"`
	UID               string            `json:"uid,omitempty"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       struct {
		CordonedBy string `json:"azroll/cordoned-by,omitempty"`
		Mirror     string `json:"kubernetes.io/config.mirror,omitempty"`
	} `json:"annotations,omitzero"`
	OwnerReferences []struct {
		APIVersion string `json:"apiVersion,omitempty"`
		Kind       string `json:"kind"`
		Name       string `json:"name"`
		Controller bool   `json:"controller"`
	} `json:"ownerReferences,omitempty"`
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
	// Message is read for why a pod cannot be scheduled, and is left out of a snapshot.
	Message string `json:"message,omitempty"`
}

type nodeObject struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Unschedulable bool          `json:"unschedulable,omitempty"`
		Taints        []drain.Taint `json:"taints,omitempty"`
	} `json:"spec"`
	Status struct {
		Conditions []condition `json:"conditions,omitempty"`
	} `json:"status"`
}

type nodeSelector struct {
	Terms []struct {
		Expressions drain.Selector `json:"matchExpressions,omitempty"`
		Fields      drain.Selector `json:"matchFields,omitempty"`
	} `json:"nodeSelectorTerms"`
}

type podObject struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		NodeName     string            `json:"nodeName,omitempty"`
		NodeSelector map[string]string `json:"nodeSelector,omitempty"`
		Affinity     struct {
			Node struct {
				Required nodeSelector `json:"requiredDuringSchedulingIgnoredDuringExecution,omitzero"`
			} `json:"nodeAffinity,omitzero"`
		} `json:"affinity,omitzero"`
		Tolerations []drain.Toleration `json:"tolerations,omitempty"`
		Volumes     []struct {
			Name     string    `json:"name"`
			EmptyDir *struct{} `json:"emptyDir,omitempty"`
			Claim    struct {
				Name string `json:"claimName"`
			} `json:"persistentVolumeClaim,omitzero"`
		} `json:"volumes,omitempty"`
	} `json:"spec"`
	Status struct {
		Phase      string      `json:"phase"`
		Conditions []condition `json:"conditions,omitempty"`
		Containers []struct {
			State struct {
				Waiting struct {
					Reason string `json:"reason"`
				} `json:"waiting,omitzero"`
			} `json:"state"`
		} `json:"containerStatuses,omitempty"`
	} `json:"status"`
}

type budgetObject struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		MinAvailable   *intstr.IntOrString `json:"minAvailable,omitempty"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
		Selector       *struct {
			Labels      map[string]string `json:"matchLabels,omitempty"`
			Expressions drain.Selector    `json:"matchExpressions,omitempty"`
		} `json:"selector,omitempty"`
		UnhealthyPolicy string `json:"unhealthyPodEvictionPolicy,omitempty"`
	} `json:"spec"`
	Status struct {
		Expected int `json:"expectedPods"`
		Healthy  int `json:"currentHealthy"`
		Allowed  int `json:"disruptionsAllowed"`
	} `json:"status"`
}

type claimObject struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		VolumeName string `json:"volumeName,omitempty"`
	} `json:"spec"`
}

type volumeObject struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Affinity struct {
			Required nodeSelector `json:"required,omitzero"`
		} `json:"nodeAffinity,omitzero"`
	} `json:"spec"`
}

type scaleObject struct {
	Spec struct {
		Replicas int `json:"replicas"`
	} `json:"spec"`
}
