"""Prometheus metrics, for all of a server's workers."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from avatar.web.messages import Message

_LATENCY_BUCKETS_S = (0.025, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 2, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"avatar_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"avatar_{name}", meaning, labels, registry=registry)

        self.calls = gauge("calls_active", "Calls in progress.")
        self.load = gauge("worker_load", "Estimated share of a core in use.", "worker")
        self.started = counter("calls_started", "Calls admitted.")
        self.ended = counter("calls_ended", "Calls that have ended.", "reason")
        self.refused = counter("calls_refused", "Callers turned away.", "reason")
        self.restarts = counter("worker_restarts", "Workers replaced after a crash or a hang.")
        self._seconds = counter("call_seconds", "Time for which calls were connected.")
        self._frames = counter("frames", "Video frames that were due.")
        self._late = counter("late_frames", "Video frames skipped for being late.")
        self._tokens = counter("decision_tokens", "Tokens billed for decisions.")
        self._latency = Histogram(
            "avatar_decision_latency_seconds",
            "From the arrival of words to that of the reaction to them.",
            buckets=_LATENCY_BUCKETS_S,
            registry=registry,
        )

    def count(self, usage: Message) -> None:
        self._seconds.inc(usage["seconds"])
        self._frames.inc(usage["frames"])
        self._late.inc(usage["late"])
        self._tokens.inc(usage["tokens"])
        for latency_s in usage["latencies"]:
            self._latency.observe(latency_s)
