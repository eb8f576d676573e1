"""The best plan while every foot stays on one face of its limits: a Riccati recursion over the steps."""

from visloco.runtime.control.mpc.triples import cross, dot, get, put, times
from visloco.runtime.jit import kernel, vector_kernel
from visloco.runtime.records import Floats, Record, floats, layout

FOOT = layout(
    effect=floats(6, 3),  # body acceleration per newton
    free=floats(3, 3),  # on its face, force = anchor + free @ wish
    anchor=floats(3),
    wish=floats(3),
    force=floats(3),
    new_wish=floats(3),
    new_force=floats(3),
)
STAGE = layout(drift=floats(6), mobility=floats(6, 6), gain=floats(6, 19))
VALUE = layout(hessian=floats(12, 13), coupling=floats(6, 13), response=floats(6, 13), x=floats(12))


@kernel
def build(problem: Record, feet: Record) -> None:
    for k in range(len(problem.step_s)):
        for leg in range(4):
            effect = feet[k, leg].effect
            for axis in range(3):
                unit = (1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2))
                turn = times(problem.inverse_inertia, cross(get(problem.lever_m[k, leg]), unit))
                for i in range(3):
                    effect[i, axis], effect[3 + i, axis] = turn[i], unit[i] / problem.mass_kg


@kernel
def _gather(problem: Record, k: int, feet: Record, stage: Record) -> None:
    for i in range(6):
        stage.drift[i] = -problem.gravity_mps2 * (i == 5)
        for j in range(6):
            stage.mobility[i, j] = 0.0
    scale = 1.0 / (problem.force_weight * problem.step_weight[k])
    for leg in range(4):
        if problem.stance[k, leg]:
            foot = feet[k, leg]
            for i in range(6):
                stage.drift[i] += dot(get(foot.effect[i]), get(foot.anchor))
                along = times(foot.free, get(foot.effect[i]))
                for j in range(6):
                    stage.mobility[i, j] += scale * dot(along, get(foot.effect[j]))


@kernel
def _add_cost(problem: Record, k: int, s: Floats) -> None:
    scale = 2.0 * problem.step_weight[k]
    for i in range(12):
        weight = scale * problem.weights[i]
        error = (problem.state[i] if i < 6 else 0.0) - problem.reference[k, i]
        if i >= 3:
            s[i, i] += weight
            s[i, 12] += weight * error
            continue
        for a in range(3):
            s[a, 12] += weight * problem.euler_rate[i, a] * error
            for b in range(3):
                s[a, b] += weight * problem.euler_rate[i, a] * problem.euler_rate[i, b]


@vector_kernel
def _eliminate(g: Floats) -> None:
    for p in range(6):
        best = p
        for i in range(p + 1, 6):
            if abs(g[i, p]) > abs(g[best, p]):
                best = i
        scale = 1.0 / g[best, p]
        for j in range(19):
            value = g[best, j] * scale
            g[best, j] = g[p, j]
            g[p, j] = value
        for i in range(6):
            if i != p:
                factor = g[i, p]
                for j in range(19):
                    g[i, j] -= factor * g[p, j]


@vector_kernel
def _step_back(h: float, stage: Record, value: Record) -> None:
    s, f, r, g = value.hessian, value.coupling, value.response, stage.gain
    for i in range(6):
        for j in range(13):
            f[i, j] = 0.5 * h * h * s[i, j] + h * s[6 + i, j]
            s[6 + i, j] += h * s[i, j]
        for j in range(6):
            g[i, j] = 1.0 * (i == j)
        g[i, 18] = f[i, 12]
        for m in range(6):
            curvature = 0.5 * h * h * f[i, m] + h * f[i, 6 + m]
            g[i, 18] += curvature * stage.drift[m]
            for j in range(6):
                g[i, j] += curvature * stage.mobility[m, j]
            f[i, 6 + m] += h * f[i, m]
        for j in range(12):
            g[i, 6 + j] = f[i, j]
    _eliminate(g)
    for i in range(6):
        for j in range(13):
            total = stage.drift[i] * (j == 12)
            for m in range(6):
                total -= stage.mobility[i, m] * g[m, 6 + j]
            r[i, j] = total
    for i in range(12):
        for j in range(6):
            s[i, 6 + j] += h * s[i, j]
        for j in range(13):
            total = s[i, j]
            for m in range(6):
                total += f[m, i] * r[m, j]
            s[i, j] = total


@vector_kernel
def plan(problem: Record, feet: Record, stages: Record, value: Record) -> None:
    steps = len(problem.step_s)
    x, price = value.x, value.response[0]
    for i in range(12):
        x[i] = problem.state[i] if i >= 6 else 0.0
        for j in range(13):
            value.hessian[i, j] = 0.0
    for k in range(steps - 1, -1, -1):
        _gather(problem, k, feet, stages[k])
        _add_cost(problem, k, value.hessian)
        _step_back(problem.step_s[k], stages[k], value)
    for k in range(steps):
        stage, h = stages[k], problem.step_s[k]
        for i in range(6):
            total = stage.gain[i, 18]
            for j in range(12):
                total += stage.gain[i, 6 + j] * x[j]
            price[i] = total
        for i in range(6):
            acceleration = stage.drift[i]
            for j in range(6):
                acceleration -= stage.mobility[i, j] * price[j]
            x[i] += h * x[6 + i] + 0.5 * h * h * acceleration
            x[6 + i] += h * acceleration
        scale = -1.0 / (problem.force_weight * problem.step_weight[k])
        for leg in range(4):
            if problem.stance[k, leg]:
                foot = feet[k, leg]
                for axis in range(3):
                    total = 0.0
                    for i in range(6):
                        total += foot.effect[i, axis] * price[i]
                    foot.new_wish[axis] = scale * total
                put(foot.new_force, times(foot.free, get(foot.new_wish)))
                for axis in range(3):
                    foot.new_force[axis] += foot.anchor[axis]
