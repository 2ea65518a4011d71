package budget

import "context"

// A Holding is the state that one job's merge keeps in memory between commits. It serves one goroutine.
type Holding struct {
	Budget *Budget
	bytes  int64
}

// Set notes how much the merge holds.
func (h *Holding) Set(bytes int64) {
	h.Budget.held.Add(bytes - h.bytes)
	h.bytes = bytes
}

// Room returns how much the merge may hold beside those of the other jobs. A small job always has room.
func (h *Holding) Room() int64 {
	share := h.Budget.MergeBytes()
	others := h.Budget.held.Load() - h.bytes
	return max(share-others, share/16)
}

// TakeShard waits until no other shard is in memory, and returns how much this one may hold.
// The caller calls release once.
func (b *Budget) TakeShard(ctx context.Context) (room int64, release func(), err error) {
	turn, err := b.shardTurn.Take(ctx, 1)
	return b.ShardRoom(), turn.Release, err
}

// ShardRoom returns how much a shard may hold beside the merges that are whole.
func (b *Budget) ShardRoom() int64 {
	share := b.MergeBytes()
	return max(share-b.held.Load(), share/4)
}
