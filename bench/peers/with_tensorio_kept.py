"""tensorio with `fill_padding=False`, which leaves the padding alone as most peers do. No lead counts it."""


def ways(case, source, target, threads):
    spec = case.spec
    if case.packs and case.pads:
        yield lambda: spec.pack(source, target, fill_padding=False, threads=threads)
