package ingest

import (
	"slices"
	"sync"
)

const (
	// maxIdlePieces is how many small pieces of one input keep their buffers between batches.
	maxIdlePieces = 4
	// smallPieceBytes is the most that a small piece has ever held.
	smallPieceBytes = 256 << 10
)

// idlePieces holds one input's pieces between batches. It is safe for concurrent use.
type idlePieces struct {
	mu    sync.Mutex
	small []*piece
	// No budget counts an idle piece, so the garbage collector frees a large one that is not soon used again.
	// The pool is apart, because the runtime keeps all that surrounds a pool alive for two collections.
	large *sync.Pool
}

func (in *Ingest) idleOf(input int) *idlePieces {
	idle, found := in.idle.Load(input)
	if !found {
		idle, _ = in.idle.LoadOrStore(input, &idlePieces{large: new(sync.Pool)})
	}
	return idle.(*idlePieces)
}

// take returns nil if there is none.
func (idle *idlePieces) take() *piece {
	if p, found := idle.large.Get().(*piece); found {
		return p
	}
	idle.mu.Lock()
	defer idle.mu.Unlock()
	last := len(idle.small) - 1
	if last < 0 {
		return nil
	}
	p := idle.small[last]
	idle.small = slices.Delete(idle.small, last, last+1)
	return p
}

func (idle *idlePieces) put(p *piece) {
	if max(p.largest, p.size) > smallPieceBytes {
		idle.large.Put(p)
		return
	}
	idle.mu.Lock()
	defer idle.mu.Unlock()
	if len(idle.small) < maxIdlePieces {
		idle.small = append(idle.small, p)
	}
}
