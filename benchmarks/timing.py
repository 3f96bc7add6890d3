"""The time spent inside a library's calls, while the product makes them."""

from contextlib import contextmanager


@contextmanager
def timing(calls, clock):
    """Yields a list that gets the duration of every call to these (owner, name) pairs."""
    durations, originals = [], [(owner, name, getattr(owner, name)) for owner, name in calls]

    def timed(call):
        def wrapper(*arguments, **options):
            started = clock()
            result = call(*arguments, **options)
            durations.append(clock() - started)
            return result

        return wrapper

    for owner, name, call in originals:
        setattr(owner, name, timed(call))
    try:
        yield durations
    finally:
        for owner, name, call in originals:
            setattr(owner, name, call)
