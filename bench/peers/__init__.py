"""The contenders. Each module's `ways(case, source, target, threads)` yields every way that its best user would try,
as calls without arguments; the fastest counts. A module yields nothing for a case that it cannot express, and fails
to import if its library is absent."""
