package v1alpha1

// Step holds actions, which run in the order of these fields.
type Step struct {
	Event      *Event      `json:"event,omitempty"`
	Finalizers *Finalizers `json:"finalizers,omitempty"`
	// Delete deletes the object with no grace period. Only events follow it.
	Delete bool   `json:"delete,omitempty"`
	Patch  *Patch `json:"patch,omitempty"`
	Apply  *Apply `json:"apply,omitempty"`
}

// Next is the older form of steps: an event, finalizers, patches, and then a delete.
type Next struct {
	Event      *Event      `json:"event,omitempty"`
	Finalizers *Finalizers `json:"finalizers,omitempty"`
	Patches    []Patch     `json:"patches,omitempty"`
	// StatusTemplate is a patch with the root status. It is ignored if Patches is set.
	StatusTemplate string `json:"statusTemplate,omitempty"`
	// StatusSubresource is the subresource that StatusTemplate patches. The default is status, and "" is the object itself.
	StatusSubresource *string `json:"statusSubresource,omitempty"`
	// StatusPatchAs is the user to impersonate for StatusTemplate.
	StatusPatchAs *Impersonation `json:"statusPatchAs,omitempty"`
	Delete        bool           `json:"delete,omitempty"`
}

// Event is recorded about the object. Its fields are text, not templates.
type Event struct {
	// Type is Normal or Warning.
	Type    string `json:"type,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// Finalizers are first emptied or removed, and then added.
type Finalizers struct {
	Empty  bool        `json:"empty,omitempty"`
	Remove []Finalizer `json:"remove,omitempty"`
	Add    []Finalizer `json:"add,omitempty"`
}

// Finalizer names a finalizer.
type Finalizer struct {
	Value string `json:"value,omitempty"`
}

// Patch changes the object.
type Patch struct {
	// Template is a Go template over the object that gives YAML.
	Template string `json:"template,omitempty"`
	// Root is a key of the object that the patch is nested under.
	Root string `json:"root,omitempty"`
	// Type is json, merge or strategic. The default is strategic for pods and nodes, and merge for the rest.
	Type string `json:"type,omitempty"`
	// Subresource is empty for the object itself.
	Subresource   string         `json:"subresource,omitempty"`
	Impersonation *Impersonation `json:"impersonation,omitempty"`
}

// Apply creates another object, or patches it if it exists.
type Apply struct {
	// Template is a Go template over the matched object that gives a whole object as YAML.
	Template string `json:"template,omitempty"`
	// Type is apply, merge or strategic. The default is apply.
	Type string `json:"type,omitempty"`
	// Subresource is patched in place of the object, which must then exist.
	Subresource   string         `json:"subresource,omitempty"`
	Impersonation *Impersonation `json:"impersonation,omitempty"`
}

// Impersonation names the user that a request is sent as.
type Impersonation struct {
	Username string `json:"username"`
}
