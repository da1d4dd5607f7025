package load

import (
	"errors"
	"fmt"

	"linkonce/internal/finding"
	"linkonce/internal/object"
)

// fault returns an error that says what is wrong with a file. Whose file it is, is for the one who needs it to say.
func fault(kind finding.Fault, file, format string, args ...any) error {
	return &finding.Gap{File: file, Cause: fmt.Sprintf(format, args...), Fault: kind}
}

// GapOf states an error from reading a file as a gap. One of an unknown kind counts as damage.
func GapOf(err error, owner finding.Owner) finding.Gap {
	gap := finding.Gap{Cause: err.Error(), Fault: finding.Damaged}
	if stated, ok := errors.AsType[*finding.Gap](err); ok {
		gap = *stated
	} else if damage, ok := errors.AsType[*object.FormatError](err); ok {
		gap.File, gap.Cause = damage.File, fmt.Sprintf("damaged at offset %#x: %s", damage.Offset, damage.Cause)
	} else if unsupported, ok := errors.AsType[*object.UnsupportedError](err); ok {
		gap = finding.Gap{File: unsupported.File, Cause: unsupported.Reason, Fault: finding.Unsupported}
	} else if missing, ok := errors.AsType[*object.MissingError](err); ok {
		gap = finding.Gap{File: missing.File, Cause: missing.Cause, Fault: finding.Gone, For: missing.NeededBy}
	}
	gap.Owner = owner
	return gap
}

// LateGapOf is GapOf for a part that is read on demand. Its file was read, so a form that is not supported costs
// only that part.
func LateGapOf(err error, owner finding.Owner) finding.Gap {
	gap := GapOf(err, owner)
	if gap.Fault == finding.Unsupported {
		gap.Fault = finding.Partial
	}
	return gap
}

func faultOf(err error) finding.Fault { return GapOf(err, finding.Nobody).Fault }

// gapKey is what two statements of one gap share.
type gapKey struct{ file, cause, arch string }

// note records a gap once, with the owner who needs the file most.
func (o *opener) note(gap finding.Gap) {
	key := gapKey{gap.File, gap.Cause, gap.Arch}
	if at, known := o.noted[key]; !known {
		o.noted[key] = len(o.Gaps)
		o.Gaps = append(o.Gaps, gap)
	} else if gap.Effect() > o.Gaps[at].Effect() {
		o.Gaps[at] = gap
	}
}

// leaveOut records why a file is not used.
func (o *opener) leaveOut(err error, owner finding.Owner) { o.note(GapOf(err, owner)) }

// refuse records that something which the user named cannot be used as asked.
func (o *opener) refuse(file, format string, args ...any) {
	o.leaveOut(fault(finding.Misplaced, file, format, args...), finding.Named)
}

// lack records that a file of the user's build is gone.
func (o *opener) lack(file, format string, args ...any) {
	o.leaveOut(fault(finding.Gone, file, format, args...), finding.Own)
}

// passBy records a sound file that is in no link.
func (o *opener) passBy(file, reason string) {
	o.note(finding.Gap{File: file, Cause: reason, Fault: finding.Unlinked, Owner: finding.Nobody})
}

// ownerIf returns the owner of a link's input, which the user may have named.
func ownerIf(named bool) finding.Owner {
	if named {
		return finding.Named
	}
	return finding.Own
}
