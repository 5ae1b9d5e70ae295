package history

import (
	"context"
	"errors"
	"fmt"
)

// AwaitChange returns when a revision that is in progress has ended, or its holder has given a sign of life. It
// writes nothing. The error says so if the holder stays silent.
func (r *Revision) AwaitChange(ctx context.Context) error {
	silent, err := (&Store{storage: r.storage}).watchHolder(ctx, r)
	if _, alive := errors.AsType[*BusyError](err); alive {
		return nil
	}
	if silent {
		return fmt.Errorf("%s, with no sign of life for %s", r.Holder(), takeOverAfter)
	}
	return err
}
