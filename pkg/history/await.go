package history

import (
	"context"
	"errors"
	"fmt"
)

// AwaitChange returns when a revision that is in progress has ended, or its holder has renewed the lock. It writes
// nothing. It returns an error if the holder stops renewing the lock.
func (r *Revision) AwaitChange(ctx context.Context) error {
	silent, err := (&Store{storage: r.storage}).watchHolder(ctx, r)
	if _, alive := errors.AsType[*BusyError](err); alive {
		return nil
	}
	if silent {
		return fmt.Errorf("%s, and the lock has not been renewed for %s", r.Holder(), takeOverAfter)
	}
	return err
}
