"""One draw: new mappings for every arm of a graph, then their interleaved trials, observed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

import msgspec

from reorderlab import machine
from reorderlab.adviser.choice import choose_order
from reorderlab.graph.build import symmetrize_graph
from reorderlab.graph.csr import Graph
from reorderlab.graph.locality import (
    compute_bandwidth,
    compute_bits_per_edge,
    compute_density_grid,
    compute_mean_log2_gap,
    simulate_miss_rate,
)
from reorderlab.graph.mapping import Mapping as Permutation
from reorderlab.graph.mapping import invert_permutation
from reorderlab.measure.engine import AppliedOrder, Engine
from reorderlab.measure.memory import measure_peak_bytes
from reorderlab.measure.observation import Observer
from reorderlab.measure.run import sample_sources
from reorderlab.measure.settings import Settings
from reorderlab.measure.summary import GraphSummary, summarize_graph
from reorderlab.measure.trials import interleave_trials, rotate_items
from reorderlab.models.record import Arm, ArmDraw, MeasuredRecord, Observation, PolicyDecisions
from reorderlab.models.serialization import Model
from reorderlab.orderings.order import Order
from reorderlab.orderings.reorder import compute_mapping
from reorderlab.runtime.kernel_cache import kernel_cache, require_compiled_code
from reorderlab.runtime.templates import pin_threads
from reorderlab.selector.rule import PUBLISHED_LLC_BYTES

# The mapping is most of an end-to-end time, so a draw repeats it, within a budget for each arm.
MIN_MAPPING_REPEATS, MAX_MAPPING_REPEATS = 3, 5
MAPPING_SECONDS_PER_TRIAL = 0.4
CLOCK_DIGITS = 9


class Draw(Model):
    """The measurements of one draw. Only the first has a `summary` and its arms' peak memory."""

    observation: Observation
    feature_seconds: float
    decisions: dict[str, PolicyDecisions]
    arms: dict[str, Arm]
    summary: GraphSummary | None


@dataclass(frozen=True)
class Benchmark:
    """A `graph` in its starting order, and the `orders`, by arm, to time on it with `engine`."""

    graph: Graph
    engine: Engine
    orders: Mapping[str, Order]
    settings: Settings
    report_progress: Callable[[str], None] = lambda message: None

    def take_draw(self, draw_index: int) -> Draw:
        """Measure draw number `draw_index`, from 0, on pinned threads and with compiled code."""
        settings, is_first = self.settings, draw_index == 0
        sources = sample_sources(self.graph, settings.trials, settings.seed)
        cpu_ids = machine.select_cpus(settings.threads)
        with pin_threads(cpu_ids), require_compiled_code():
            observer, compiled_count = Observer(cpu_ids), kernel_cache.counters["compiled"]
            feature_seconds = round(self.engine.time_features(), CLOCK_DIGITS)
            applied_orders, timings = self._time_mappings(draw_index, cpu_ids, observer)
            decisions = self._time_kernels(applied_orders, timings, sources, observer)
            has_compiled = kernel_cache.counters["compiled"] > compiled_count
            observation = observer.finish("code was compiled" if has_compiled else None)

            arms = {
                arm: self._build_arm(arm, applied_orders[arm].get_graph(), timing, is_first)
                for arm, timing in timings.items()
            }
            summary = None
            if is_first:
                applied_orders.clear()
                for arm, timing in timings.items():
                    timing.peak_bytes = self._measure_peak_bytes(self.orders[arm], cpu_ids)
                summary = summarize_graph(self.graph, sources, self.engine.delta, settings.seed)
        return Draw(observation, feature_seconds, decisions, arms, summary)

    def _time_mappings(
        self, draw_index: int, cpu_ids: list[int], observer: Observer
    ) -> tuple[dict[str, AppliedOrder], dict[str, ArmDraw]]:
        """Return, by arm, the last mapping and the timings of all mappings."""
        repeats: dict[str, list[dict[str, float]]] = {
            arm: [] for arm, order in self.orders.items() if not order.policy
        }
        applied_orders: dict[str, AppliedOrder] = {}
        budget_seconds = MAPPING_SECONDS_PER_TRIAL * min(self.settings.trials, MAX_MAPPING_REPEATS)
        for repeat_index in range(get_mapping_repeat_count(self.settings)):
            for arm in rotate_items(list(repeats), draw_index + repeat_index):
                elapsed = sum(stages["mapping"] + stages["relocation"] for stages in repeats[arm])
                if not repeats[arm] or 0 < elapsed < budget_seconds:
                    self.report_progress(f"draw {draw_index + 1}: ordering {arm}")
                    observer.probe_if_due()
                    # Free the arm's previous graph before the next one is built.
                    applied_orders.pop(arm, None)
                    order = _unpin_user_function(self.orders[arm], cpu_ids)
                    applied_orders[arm] = self.engine.apply_order(order)
                    repeats[arm].append(applied_orders[arm].seconds)
            observer.probe_latency()
        return applied_orders, {arm: _summarize_repeats(repeats[arm]) for arm in repeats}

    def _time_kernels(
        self,
        applied_orders: dict[str, AppliedOrder],
        timings: dict[str, ArmDraw],
        sources: Sequence[int],
        observer: Observer,
    ) -> dict[str, PolicyDecisions]:
        """Add each arm's trials to `timings`. Return the decisions of each policy arm."""
        policies = {arm: order for arm, order in self.orders.items() if order.policy}
        decisions: dict[str, PolicyDecisions] = {arm: {} for arm in policies}
        trial_functions = {arm: applied_orders[arm].run_trials for arm in timings}
        batch_size, max_trials = self.engine.trials_per_batch, self.settings.max_trials
        for kernel in self.settings.kernels:
            self.report_progress(f"running {kernel}")
            trials = interleave_trials(
                trial_functions, kernel, sources, batch_size, max_trials, observer.probe_if_due
            )
            for arm, seconds in trials.seconds.items():
                timings[arm].trials[kernel] = _round_seconds(seconds)
            for arm in trials.noisy_arms:
                timings[arm].noisy.append(kernel)
            # This directly follows the trials, so that a decision starts with cold caches.
            for arm, policy in policies.items():
                decisions[arm][kernel] = self._time_decisions(policy, kernel)
            observer.probe_latency()
        return decisions

    def _time_decisions(self, policy: Order, kernel: str) -> dict[str, tuple[str, float]]:
        """Return, by reuse, the order that `policy` chooses for `kernel`, and the seconds taken."""
        llc_bytes, decisions = self.settings.llc_bytes or PUBLISHED_LLC_BYTES, {}
        for reuse in self.settings.policy_reuses:
            choice = choose_order(self.graph, policy, kernel, reuse, llc_bytes)
            decisions[f"{reuse:g}"] = choice.order.name, round(choice.seconds, CLOCK_DIGITS)
        return decisions

    def _build_arm(self, name: str, reordered: Graph, timing: ArmDraw, is_first: bool) -> Arm:
        """Return the arm `name` with the one draw `timing`, and the locality of `reordered`."""
        start_ids = invert_permutation(self.graph.get_original_ids())
        mapping = Permutation.from_old_of_new(start_ids[reordered.get_original_ids()])
        timing.fingerprint = mapping.compute_fingerprint()
        timing.mean_log2_gap = compute_mean_log2_gap(reordered)
        timing.bandwidth = compute_bandwidth(reordered)
        timing.bits_per_edge = compute_bits_per_edge(reordered)
        order = self.orders[name]
        arm = Arm(
            [timing], order.has_cost, cost_source=order.cost_source if order.command else None
        )
        if is_first:
            arm.miss_rate = simulate_miss_rate(reordered, self.settings.simulated_cache_bytes)
            arm.density = compute_density_grid(reordered).tolist()
        return arm

    def _measure_peak_bytes(self, order: Order, cpu_ids: list[int]) -> int | None:
        """Return the peak memory of `order` without the relocation, if it can be told apart."""
        if order.command:
            return order.command.peak_bytes
        if not (self.settings.is_native and order.renumbers and order.has_cost):
            return None
        # This is a run of its own, since it changes the allocator's state and so the timings.
        graph = symmetrize_graph(replace(self.graph, weights=None))
        order = _unpin_user_function(order, cpu_ids)
        return measure_peak_bytes(lambda: compute_mapping(graph, order))


def get_mapping_repeat_count(settings: Settings) -> int:
    """Return the mappings of an arm in a draw: one for each of `settings.trials`, within bounds."""
    return min(max(settings.trials, MIN_MAPPING_REPEATS), MAX_MAPPING_REPEATS)


def append_draw(record: MeasuredRecord, draw: Draw) -> None:
    """Append `draw` to `record`, which may have no draws yet."""
    if draw.summary:
        for name, value in msgspec.structs.asdict(draw.summary).items():
            setattr(record, name, value)
    record.observations.append(draw.observation)
    record.feature_seconds = [*(record.feature_seconds or ()), draw.feature_seconds]
    for policy, decisions in draw.decisions.items():
        record.decisions.setdefault(policy, []).append(decisions)
    for name, arm in draw.arms.items():
        record.arms.setdefault(name, msgspec.structs.replace(arm, draws=[])).draws += arm.draws


def _unpin_user_function(order: Order, cpu_ids: list[int]) -> Order:
    """Let a user's ordering run on all `cpu_ids`: its threads would else inherit only the first."""
    if order.ordering and order.runs_user_code:
        return replace(order, ordering=machine.restrict_affinity(cpu_ids)(order.ordering))
    return order


def _summarize_repeats(repeats: list[dict[str, float]]) -> ArmDraw:
    """Return an arm's draw, without trials yet, from the seconds by stage of its `repeats`."""
    by_stage = {stage: _round_seconds(each[stage] for each in repeats) for stage in repeats[0]}
    medians = {stage: median(seconds) for stage, seconds in by_stage.items()}
    return ArmDraw(seconds=medians, repeats=by_stage, trials={}, noisy=[])


def _round_seconds(seconds: Iterable[float]) -> list[float]:
    return [round(value, CLOCK_DIGITS) for value in seconds]
