package track

import (
	"math"
	"sync"
)

// draft is the steps of each run of a block, from which a chart takes the last. A worker has a charter for each
// library, and those share this memory.
type draft struct {
	memory  graph
	steps   []Step // a Fork has the index of a block
	calls   []Call
	saves   []int64
	touches int      // where the latest run of them starts
	firsts  []uint32 // by block: its first step in the chart
}

// everyTouch is the value of draft.touches with which none is dropped.
const everyTouch = math.MaxInt

var drafts = sync.Pool{New: func() any { return new(draft) }}

func (c *Charter) borrow() {
	c.draft = drafts.Get().(*draft)
	c.graph, c.steps, c.calls, c.saves = &c.memory, c.steps[:0], c.calls[:0], c.saves[:0]
}

func (c *Charter) release() {
	clear(c.calls[:min(len(c.calls)+1, cap(c.calls))]) // names point into files
	drafts.Put(c.draft)
	c.draft, c.graph = nil, nil
}

func (c *Charter) startBlock(b *block) {
	c.tested = Unknown
	b.steps.from, b.calls.from, c.touches = int32(len(c.steps)), int32(len(c.calls)), len(c.steps)
}

func (c *Charter) endBlock(b *block) {
	b.steps.to, b.calls.to = int32(len(c.steps)), int32(len(c.calls))
}

func (a *Analyzer) chart(step Step) {
	if c := a.charter; c != nil {
		c.steps = append(c.steps, step)
		c.touches = max(c.touches, len(c.steps))
	}
}

// touch keeps only the furthest access to each base in a run of accesses.
func (d *draft) touch(touch Step) {
	for i := max(d.touches, len(d.steps)-MaxArguments); i < len(d.steps); i++ {
		if step := &d.steps[i]; step.At.Region() == touch.At.Region() {
			if touch.End() > step.End() {
				*step = touch
			}
			return
		}
	}
	d.steps = append(d.steps, touch)
}

// joinBlocks puts the steps in order of address.
func (c *Charter) joinBlocks() *Chart {
	var count, calls int32
	if c.blocks[0].addr != c.entry {
		count = 2
	}
	c.firsts = append(c.firsts[:0], make([]uint32, len(c.made))...)
	for i, b := range c.blocks {
		c.firsts[b.index] = uint32(count)
		if b.runsOn = b.steps.to > b.steps.from && i+1 < len(c.blocks) &&
			c.steps[b.steps.to-1] == (Step{Kind: Fork, Size: uint32(c.blocks[i+1].index)}); b.runsOn {
			b.steps.to--
			count--
		}
		count += b.steps.to - b.steps.from + 1
		calls += b.calls.to - b.calls.from
	}
	chart := c.atlas.newChart(int(count), int(calls), c.saves)
	chart.NullTests, chart.Unoptimized, chart.Partial = c.nullTests, c.spills, c.partial
	steps := chart.Steps
	if c.blocks[0].addr != c.entry {
		steps = append(steps, Step{Kind: Fork, Size: c.firsts[c.blockFor(c.entry).index]}, Step{Kind: Stop})
	}
	for _, b := range c.blocks {
		moved := int32(len(chart.Calls)) - b.calls.from
		for _, step := range c.steps[b.steps.from:b.steps.to] {
			switch step.Kind {
			case Fork:
				step.Size = c.firsts[step.Index()]
			case Pass:
				step.Size = uint32(step.Index() + moved)
			}
			steps = append(steps, step)
		}
		if chart.Calls = append(chart.Calls, c.calls[b.calls.from:b.calls.to]...); !b.runsOn {
			steps = append(steps, Step{Kind: Stop})
		}
	}
	chart.Steps = steps
	return chart
}
