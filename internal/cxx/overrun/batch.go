package overrun

import (
	"sync"

	"linkonce/internal/arch/track"
	"linkonce/internal/object"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/work"
)

// survey is what all workers share while they follow one client.
type survey struct {
	Client
	sources   *Sources
	pool      *work.Pool
	image     *track.Image
	names     *object.File // has its symbols
	debug     work.Memo[*object.File, *debugFile]
	settled   []bool // by function, where there is a precedent
	inherited *precedent
	checkers  []*checker // by worker
}

// checker is the state of one worker.
type checker struct {
	*survey
	Result   // of the current batch
	atlas    *track.Atlas
	code     *Code
	codes    map[*object.File]*Code
	classes  classes
	touched  map[*object.File]bool // whose debug information the current batch has read
	answered []*Function           // in the current batch
	searches []*search             // by depth of call, for reuse
	handed   []uint16              // while following outward, by function: a bit for each argument that it hands on
	own
	latest described // its memory serves the next
	depth  int
	round  round
}

// own is what is known of the function whose own objects are being checked. Each part is nil until it is needed.
type own struct {
	uses      map[track.Value]int // how many steps use each base
	described *described
	unwinding *track.Chart
}

func newSurvey(pool *work.Pool, client Client, sources *Sources) *survey {
	all := &survey{
		Client: client, sources: sources, pool: pool, image: track.NewImage(client.Binary, isLibrary),
		names: client.Binary, checkers: make([]*checker, pool.Workers()),
	}
	if debug := client.Link.Debug; debug != nil && len(debug.Symbols) > len(client.Binary.Symbols) {
		all.names = debug
	}
	return all
}

var atlases = sync.Pool{New: func() any { return new(track.Atlas) }}

// Tests change these.
var (
	// batchSize is the code that one batch starts from. Each searches the common callees again, so it is not small.
	batchSize uint64 = 1 << 20
	// mostCharted is the number of steps from which a worker gives up its charts, so that memory stays bounded.
	mostCharted = 1 << 17
)

// batch returns what a worker finds. It keeps only charts from the batch before, and no answers: in a recursion those
// depend on where it was entered, and so they would on the number of workers.
func (all *survey) batch(worker int, do func(*checker)) *Result {
	c := all.checkers[worker]
	if c == nil {
		c = &checker{survey: all, atlas: atlases.Get().(*track.Atlas)}
		all.checkers[worker] = c
	}
	c.makeRoom(mostCharted)
	c.Result, c.touched = Result{}, map[*object.File]bool{}
	c.classes = classes{map[classPlace]string{}, map[classPlace][]part{}}
	do(c)
	if len(c.Overruns) > 0 { // they keep their functions as those are now
		c.dropCharts()
	}
	c.dropAnswers()
	for file := range c.touched {
		file.ReleaseDebug()
	}
	return new(c.Result)
}

func (c *checker) makeRoom(most int) {
	if c.code == nil || c.atlas.Steps() > most {
		c.dropCharts()
		c.code = c.newCode(c.image, c.names)
		c.code.charter = c.image.NewCharter(c.atlas)
	}
}

func (c *checker) dropAnswers() {
	for _, f := range c.answered {
		f.reaches, f.returns, f.returnsKnown, f.reachedKnown = nil, track.Unknown, false, false
	}
	c.answered = c.answered[:0]
	for _, code := range c.codes {
		for _, f := range code.imports {
			if f != nil {
				f.setName(f.ownName(f.IndexOf(f.Entry)))
			}
		}
		clear(code.imports)
		clear(code.called)
		clear(code.tables)
	}
}

func (c *checker) dropCharts() {
	for file, code := range c.codes {
		if c.Outward { // else the next link of a build reads the same pages
			file.Release(file.Data)
		}
		code.charter, code.pages, code.strays = nil, nil, nil // an overrun outlives the check
		code.imports, code.called = nil, nil
	}
	c.atlas.Clear()
	c.code, c.codes = nil, map[*object.File]*Code{}
}

func (all *survey) close() {
	all.Binary.Release(all.Binary.Data)
	for _, c := range all.checkers {
		if c != nil {
			c.dropCharts()
			atlases.Put(c.atlas)
		}
	}
}

// inBatches visits the client's functions that can hand an object on, and returns the results in order of address.
func (all *survey) inBatches(visit func(*checker, *Function)) []*Result {
	var batches [][]uint64
	size, starts := batchSize, all.image.Starts()
	for i, entry := range starts {
		if all.settled != nil && all.settled[i] {
			continue
		}
		if size >= batchSize {
			batches, size = append(batches, nil), 0
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], entry)
		size += starts[min(i+1, len(starts)-1)] - entry
	}
	parts := make([]*Result, len(batches))
	all.pool.Each(len(batches), func(worker, i int) {
		parts[i] = all.batch(worker, func(c *checker) {
			for _, entry := range batches[i] {
				if f := c.code.function(entry); c.isFollowed(f) {
					visit(c, f)
				}
			}
		})
	})
	if all.pool.Context.Err() != nil {
		return nil
	}
	return parts
}

// isFollowed charts a function, unless it calls nothing or is Swift's, which makes no C objects.
func (c *checker) isFollowed(f *Function) bool {
	if c.pool.Context.Err() != nil || !f.NearCode(f.Entry) || mangling.Is(f.Name()) {
		return false
	}
	return (f.charted || !f.IsLeaf(f.Entry)) && c.isCharted(f)
}
