package repack

func (p *planner) explainToLintian(d *draft) {}
