package simulate

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"regexp"

	"sluice/shared/runtime/pipeline"
	"sluice/shared/runtime/state"
)

// beginAsVersionOne keeps the job from what version 1 of the formats lacks, until upgrade is called.
func (w *world) beginAsVersionOne() (upgrade func()) {
	later := w.tuning
	w.tuning.StateBytes = 0
	w.tuning.SplitAfter = never
	w.tuning.PieceBytes = 1 << 20
	return func() {
		w.storeAsVersionOne()
		w.tuning.StateBytes = later.StateBytes
		w.tuning.PieceBytes = later.PieceBytes
		w.newInstance()
	}
}

var entryName = regexp.MustCompile(`/(commits|lanes/.+)/\d{16}$`)

// storeAsVersionOne makes the store what release 0.1.0 would have left. The instances
// that are running stay, as those of that release would for a while.
func (w *world) storeAsVersionOne() {
	names, _ := w.store.List(w.ctx, "")
	for _, name := range names {
		if !entryName.MatchString(name) {
			continue
		}
		const start = len("SLUICE") + 1 + 4
		data, _ := w.store.Get(w.ctx, name)
		end := start + int(binary.LittleEndian.Uint32(data[start-4:]))
		var entry state.Entry
		w.must(json.Unmarshal(data[start:end], &entry))

		entry.Lane.Payloads = 0
		entry.Lane.Writer = ""
		entry.Merge.Snapshot = w.asVersionOne(entry.Merge.Snapshot)
		w.must(w.store.Delete(w.ctx, name))
		w.must(w.store.Create(w.ctx, name, versionOne(&entry, data[end:len(data)-crc32.Size])))
	}
}

// asVersionOne stores a snapshot as one entry, unless it has been deleted.
func (w *world) asVersionOne(snapshot state.Snapshot) state.Snapshot {
	folder := pipeline.Prefix(w.job) + "/snapshots/"
	var entry state.Entry
	var sections []byte
	for _, part := range snapshot.Parts {
		data, err := w.store.GetRange(w.ctx, folder+part.Object, part.Offset, part.Length)
		if err != nil {
			return snapshot
		}
		entry.Sections = append(entry.Sections, state.Section{Name: part.Flow, Length: len(data)})
		sections = append(sections, data...)
	}
	if sections == nil {
		return snapshot
	}
	// The name stays, since the instance that wrote it may yet delete every snapshot of another name.
	old := state.Snapshot{Name: snapshot.Name, Bytes: snapshot.Bytes, Epoch: snapshot.Epoch}
	old.Lanes = snapshot.Lanes
	_ = w.store.Create(w.ctx, folder+old.Name, versionOne(&entry, sections)) // several commits can name it
	return old
}

func versionOne(entry *state.Entry, sections []byte) []byte {
	header, _ := json.Marshal(entry) // it has no field that can fail
	data := binary.LittleEndian.AppendUint32([]byte("SLUICE\x01"), uint32(len(header)))
	data = append(append(data, header...), sections...)
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

func (w *world) must(err error) {
	if err != nil {
		w.surprises = append(w.surprises, err)
	}
}
