package repack

// planKernel adds what the packages of the kernel driver need.
func (p *planner) planKernel() error {
	for _, d := range p.kept() {
		for _, file := range d.placed {
			_ = file.text
		}
	}
	return nil
}
