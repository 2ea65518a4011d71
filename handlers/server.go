package handlers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"
)

// Listen opens a port on loopback only: nothing on it asks who is calling.
func Listen(ctx context.Context, port string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		return nil, fmt.Errorf("open port %s: %w", port, err)
	}
	return listener, nil
}

// Serve answers requests until ctx ends.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 30 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	stopped := make(chan error, 1)
	stop := context.AfterFunc(ctx, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		if err := server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
			stopped <- err
			return
		}
		stopped <- server.Close()
	})
	defer stop()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return <-stopped
}

// OnlyThisMachine refuses what a web page on another site makes a browser send:
// a request from another origin, or to a name that merely resolves to loopback.
func OnlyThisMachine(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.Host
		if host, _, err := net.SplitHostPort(r.Host); err == nil {
			name = host
		}
		origin := r.Header.Get("Origin")
		isLoopback := strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
		fromAnotherSite := origin != "" && origin != "http://"+r.Host
		if !isLoopback || fromAnotherSite {
			http.Error(w, "only pages of this address may call it", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
