package kube

import (
	"context"
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// DoOrPlain is Do for a request whose Accept header asks for another form of the reply, such as metadata alone.
// Some proxies in front of an API server refuse those forms, so it then asks for the plain reply, as JSON.
func (c *Client) DoOrPlain(ctx context.Context, req Request) ([]byte, error) {
	body, err := c.Do(ctx, req)
	if strings.Contains(req.Accept, ";as=") && mayRefuseForm(req, err) {
		req.Accept = ""
		return c.Do(ctx, req)
	}
	return body, err
}

// mayRefuseForm reports whether err may be about the Accept header. Proxies do not agree on a code for that, and
// asking again is harmless for a read.
func mayRefuseForm(req Request, err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	switch status.ErrStatus.Code {
	case http.StatusNotAcceptable, http.StatusUnsupportedMediaType:
		return true
	case http.StatusBadRequest, http.StatusForbidden, http.StatusInternalServerError, http.StatusNotImplemented:
		return req.Method == "" || req.Method == http.MethodGet
	}
	return false
}
