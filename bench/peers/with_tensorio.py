def ways(case, source, target, threads):
    spec = case.spec
    if case.packs:
        yield lambda: spec.pack(source, target, threads=threads)
    else:
        yield lambda: spec.unpack(source, target, threads=threads)
