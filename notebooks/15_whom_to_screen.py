# %% [markdown]
# (ch-whom-to-screen)=
# # Whom to screen: PCF and PNF
#
# *We can afford to screen one woman in ten. If the model chooses them, how many of the cancers will be among them?
# And how many women would we need, to reach nine cancers in ten?* An AUC answers neither question.
# {cite:t}`pfeiffer2013` gives each a criterion of its own: the **proportion of cases followed**, PCF, and the
# **proportion needed to follow**, PNF.
#
# After this chapter you can estimate both from three kinds of study, compare two models, and tell whether a model is
# good enough to ration screening. It builds on [discrimination](#ch-calibration-discrimination), and uses the
# models of [the last chapter](#ch-absolute-risk).

# %% tags=["parameters", "remove-cell"]
QUICK = False  # True runs fewer repetitions

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter
from scipy import stats
from scipy.integrate import quad
from scipy.special import expit, logit

import riskval
from riskval import book
from riskval.book import datasets, nurses, toy
from riskval.metrics import Masses, auc, ipcf, ipnf, pcf, pnf

book.style()
REPETITIONS = 30 if QUICK else 500
GREY, BLACK = book.COLOURS["reference"], "black"
CASE, CONTROL = book.COLOURS["case"], book.COLOURS["control"]
SCREENED, CAUGHT = "People screened, $q$", "Cases followed, PCF"


def square(ax, xlabel, ylabel):
    """Axes for one share against another. The diagonal is a lottery."""
    ax.plot([0, 1], [0, 1], color=GREY, lw=0.9, zorder=0)
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(0, 1), ylim=(0, 1.02), aspect="equal")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks([0, 0.5, 1])
        axis.set_major_formatter(PercentFormatter(1, 0))


def read_off(ax, x, y):
    ax.plot([x, x, 0], [0, y, y], ":", color=BLACK, lw=1.2)


# %% [markdown]
# ## Twelve men in a queue
#
# Line up [our twelve men](#tab-calibration-men) from the highest risk to the lowest, and call them in one by one. Six
# have cancer. After each man, mark the share of the men called and the share of the cancers reached.

# %%
men = toy.cohort()
queue = men.groupby("risk").disease.agg(["size", "sum"])[::-1]  # ties go together

screened = np.append(0, queue["size"].cumsum()) / len(men)
caught = np.append(0, queue["sum"].cumsum()) / men.disease.sum()

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.4, 4.6))
square(ax, "Men screened, from the highest risk", "Cancers reached")
ax.plot(screened, caught, "o-", color=CASE, ms=5, clip_on=False)
names = men.reset_index().groupby("risk").Man.agg(", ".join)[::-1]
for name, x, y in zip(names, screened[1:], caught[1:], strict=True):
    ax.annotate(name, (x, y), (-3, 5), textcoords="offset points", ha="right")
read_off(ax, 1 / 4, 1 / 2)
read_off(ax, 7 / 12, 5 / 6)
ax.set_xticks(np.array([0, 3, 7, 12]) / 12, ["0", "3/12", "7/12", "All"])
ax.set_yticks(np.array([0, 3, 5, 6]) / 6, ["0", "3/6", "5/6", "All"])
ax.text(0.72, 0.65, "A lottery", color="dimgrey")
book.figure(
    "fig-screen-queue",
    "One curve answers both questions. Read upwards for PCF: three men hold half the "
    "cancers. Read across for PNF: five of the six cancers take seven men.",
    alt="A curve that climbs at each man with cancer and runs level at each man "
    "without. It lies above the diagonal of a lottery.",
)

# %% [markdown]
# So $\text{PCF}(1/4) = 1/2$ and $\text{PNF}(5/6) = 7/12$. With room for a fourth man we must choose between H and I,
# who have the same risk, and only H has cancer. A coin would pick him half the time, so the curve runs straight
# across the tie and $\text{PCF}(1/3) = 3.5/6$. The order of the rows never matters.
#
# The area under the curve, **iPCF**, sums up all budgets at once. The area to its left is **iPNF**.
# [`riskval.screening`](#riskval.screening) gives all four.

# %%
by_hand = [
    np.interp(1 / 4, screened, caught),
    screened[np.argmax(caught >= 5 / 6)],
    np.trapezoid(caught, screened),
    np.trapezoid(screened, caught),
]
result = riskval.screening(men, risk="risk", outcome="disease", q=1 / 4, p=5 / 6)

print("         PCF    PNF    iPCF   iPNF")
print("By hand ", *(f"{x:.4f}" for x in by_hand))
print("riskval ", *(f"{x:.4f}" for x in result.table.estimate))

# %% tags=["remove-cell"]
assert np.allclose(by_hand, result.table.estimate)

# %% [markdown]
# ## The criteria
#
# Risk has [three distributions](#ledger-slide-risk-in-cases-and-non-cases): $F$ in the whole population, $G$ in the
# future cases, and $K$ in everyone else. Here they are in the last chapter's synthetic cohort for endometrial cancer.

# %% tags=["hide-input"]
cohorts = {name: nurses.cohort(name) for name in ("breast", "endometrial")}
women = riskval.screening(cohorts["endometrial"], risk="risk", outcome="cancer")
cut = cohorts["endometrial"].risk.quantile(0.9)

ax = women.plot("risks")
ax.axvline(cut, color=BLACK, ls=":", lw=1.2)
ax.annotate(
    "Riskiest tenth →", (cut, 0.6), (6, 0), ("data", "axes fraction"), "offset points"
)
book.figure(
    "fig-screen-distributions",
    "The population sets the cut, and the cases beyond it are the ones followed: here "
    f"{women.get('pcf@0.1').estimate:.0%} of them. The cancer is rare, so the "
    "non-cases are almost the population. The data are synthetic.",
    alt="Three histograms of risk. Population and non-cases coincide; the cases lie "
    "further right, but most of them are still below the cut.",
)

# %% [markdown]
# To screen a share $q$, cut at the quantile $F^{-1}(1 - q)$, and count the cases above it. To reach a share $p$ of the
# cases, cut at *their* quantile, and count the people above it. These are [`pcf`](#riskval.metrics.pcf) and
# [`pnf`](#riskval.metrics.pnf):
#
# $$
# \begin{aligned}
# \text{PCF}(q) &= 1 - G\big(F^{-1}(1 - q)\big), \\
# \text{PNF}(p) &= 1 - F\big(G^{-1}(1 - p)\big).
# \end{aligned}
# $$ (eq-screen-criteria)
#
# A good model has a high PCF and a low PNF. Their integrals, [`ipcf`](#riskval.metrics.ipcf) and
# [`ipnf`](#riskval.metrics.ipnf), may start from a lower limit:
#
# $$
# \begin{aligned}
# \text{iPCF}(q^*) &= \int_{q^*}^1 \text{PCF}(q)\, dq, \\
# \text{iPNF}(p^*) &= \int_{p^*}^1 \text{PNF}(p)\, dp.
# \end{aligned}
# $$ (eq-screen-integrals)
#
# From zero, the two add up to 1, and iPCF is the chance that a case has a higher risk than a random person. In
# [the book's masses](#sec-calibration-masses), $F$ is the distribution of $e$ and $G$ that of $a$. So the criteria
# take any weight that the other metrics take.
#
# ## The talk's examples
#
# If a model is calibrated, a person with risk $r$ is a case with probability $r$. The prevalence $\mu$ is then the
# mean risk, and $F$ alone fixes $G$:
#
# $$
# G(t) = \frac{1}{\mu} \int_0^t r\, dF(r).
# $$ (eq-screen-calibrated)
#
# If $F$ is $\text{Beta}(\alpha, \beta)$, this makes $G$ a $\text{Beta}(\alpha + 1, \beta)$ and $K$ a
# $\text{Beta}(\alpha, \beta + 1)$ distribution. Pfeiffer draws two such populations. Both have a mean risk of 5%, and they differ only in
# how far the model spreads it.


# %%
def exact_pcf(q, alpha, beta):
    return stats.beta.sf(stats.beta.isf(q, alpha, beta), alpha + 1, beta)


def exact_pnf(p, alpha, beta):
    return stats.beta.sf(stats.beta.isf(p, alpha + 1, beta), alpha, beta)


def exact_roc(fpr, alpha, beta):
    return stats.beta.sf(stats.beta.isf(fpr, alpha, beta + 1), alpha + 1, beta)


NARROW, WIDE, COMMON = (8.5, 161.5), (2.3, 43.7), (2.5, 10)

# %% tags=["hide-input"]
shares, risks = np.linspace(0, 1, 501), np.linspace(0, 0.2, 401)
fig, axes = plt.subplots(3, 2, figsize=(6.4, 8.2), height_ratios=[0.6, 1, 1])
for (top, middle, bottom), (alpha, beta) in zip(axes.T, [NARROW, WIDE], strict=True):
    top.plot(risks, stats.beta.pdf(risks, alpha, beta), color=GREY, label="All")
    top.plot(risks, stats.beta.pdf(risks, alpha + 1, beta), color=CASE, label="Cases")
    top.set(title=f"Beta({alpha}, {beta})", xlabel="Risk", ylim=(0, 26), yticks=[])
    top.xaxis.set_major_formatter(PercentFormatter(1, 0))
    for ax, curve, at, labels in [
        (middle, exact_pcf, 0.1, (SCREENED, CAUGHT)),
        (bottom, exact_pnf, 0.9, ("Cases to reach, $p$", "People needed, PNF")),
    ]:
        square(ax, *labels)
        ax.plot(shares, curve(shares, alpha, beta), color=CASE)
        value = curve(at, alpha, beta)
        read_off(ax, at, value)
        place = (0.3, value - 0.03) if curve is exact_pcf else (0.05, value + 0.04)
        ax.text(*place, f"{value:.0%} at {at:.0%}")
axes[0, 0].set_ylabel("Density")
axes[0, 1].legend()
book.figure(
    "fig-screen-beta",
    "A wider spread of risk (right) raises [PCF](#ledger-slide-pcf-for-beta-risks) and "
    "lowers [PNF](#ledger-slide-pnf-for-beta-risks). Even so, reaching nine cases in "
    "ten means screening most of the population.",
    alt="Risk densities, PCF curves and PNF curves for two Beta populations. The "
    "curves of the wider one bend further from the diagonal.",
)

# %% [markdown]
# The metrics need no sample. Give them a fine grid of risks, with the density as mass, and they return the exact
# values.


# %%
def population(alpha, beta):
    risk = (np.arange(100_000) + 0.5) / 100_000
    density = stats.beta.pdf(risk, alpha, beta)
    return Masses(risk, case=density * risk, control=density * (1 - risk))


wide = population(*WIDE)
print(f"On the grid {pcf(wide, 0.1):.6f}, in closed form {exact_pcf(0.1, *WIDE):.6f}")

# %% tags=["hide-input"]
exact = {}
for shape in (NARROW, WIDE, COMMON):
    masses = population(*shape)
    both_ways = {
        "AUC": (auc(masses), quad(exact_roc, 0, 1, shape)[0]),
        "PCF(0.1)": (pcf(masses, 0.1), exact_pcf(0.1, *shape)),
        "PNF(0.9)": (pnf(masses, 0.9), exact_pnf(0.9, *shape)),
        "iPCF(0)": (ipcf(masses), quad(exact_pcf, 0, 1, shape)[0]),
        "iPCF(0.2)": (ipcf(masses, 0.2), quad(exact_pcf, 0.2, 1, shape)[0]),
        "iPNF(0)": (ipnf(masses), quad(exact_pnf, 0, 1, shape)[0]),
    }
    assert all(abs(grid - closed) < 1e-6 for grid, closed in both_ways.values())
    exact[shape] = {name: float(grid) for name, (grid, _) in both_ways.items()}
book.table(
    pd.DataFrame({f"Beta{shape}": values for shape, values in exact.items()}),
    "tab-screen-beta",
    "Exact values for the talk's three calibrated populations. The grid and the "
    "closed forms agree to six decimals.",
    digits=4,
)

# %% [markdown]
# ### PCF is not the ROC curve
#
# The ROC curve plots the same share of cases against the share of *non-cases* screened: it has $K$ where PCF has
# $F$. A budget pays for everyone who is screened, so PCF is the planner's curve. A random person is a case with
# probability $\mu$, and two cases are equally likely to outrank each other, so
#
# $$
# \text{iPCF}(0) = (1 - \mu)\,\text{AUC} + \mu/2.
# $$ (eq-screen-auc)
#
# For a rare disease the two nearly coincide. The talk's third population has $\mu = 0.2$, enough to part them.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.4, 4.4))
square(ax, "Screened: people (PCF) or non-cases (ROC)", "Cases followed")
areas = exact[COMMON]
style = {"color": CONTROL, "ls": "--", "label": f"ROC, area {areas['AUC']:.3f}"}
ax.plot(shares, exact_roc(shares, *COMMON), **style)
style = {"color": CASE, "label": f"PCF, area {areas['iPCF(0)']:.3f}"}
ax.plot(shares, exact_pcf(shares, *COMMON), **style)
ax.legend(loc="lower right")
book.figure(
    "fig-screen-roc",
    "For a common disease PCF lies below the ROC curve, because the cases take up "
    "places too. The risks are Beta(2.5, 10), as on "
    "[the talk's slide](#ledger-slide-pcf-and-roc).",
    alt="Two arcs above the diagonal, with the ROC curve slightly above PCF.",
)

# %% tags=["remove-cell"]
mean = stats.beta.mean(*COMMON)
assert np.isclose(areas["iPCF(0)"], (1 - mean) * areas["AUC"] + mean / 2)

everyone, cases = stats.beta(*COMMON), stats.beta(COMMON[0] + 1, COMMON[1])
below = everyone.expect(cases.cdf, lb=0, ub=everyone.ppf(0.8), conditional=True)
assert np.isclose(0.8 * (1 - below), areas["iPCF(0.2)"])
book.glue("right_factor", 0.8 * (1 - below), 3)
book.glue("printed_factor", 0.8 - below / 0.8, 3)
book.glue("common_ipcf", areas["iPCF(0)"], 3)
book.glue("narrow_auc", exact[NARROW]["AUC"], 3)
book.record(
    {
        "screen-auc-narrow": exact[NARROW]["AUC"],
        "screen-auc-wide": exact[WIDE]["AUC"],
        "screen-roc-auc": areas["AUC"],
        "screen-roc-ipcf": areas["iPCF(0)"],
        "screen-roc-mean": mean,
    }
)
for row in ["distributions", "pcf", "pcf-beta", "ipcf", "roc", "pnf", "pnf-beta"]:
    book.record(f"screen-{row}")

# %% [markdown]
# :::{admonition} Three corrections to the slides
# These concern the slides as printed in the text we used.
#
# - Draw a case, and a person from outside the riskiest share $q^*$. Let $P$ be the chance that the case has the lower
#   risk. Then iPCF from $q^*$ is $(1 - q^*) - (1 - q^*)P$ exactly. [The slide](#ledger-slide-ipcf) divides $P$ by
#   $1 - q^*$ where it should multiply. For Beta(2.5, 10) from 0.2, that gives {eval}`book.n.printed_factor` in place
#   of {eval}`book.n.right_factor`.
# - That population's iPCF is {eval}`book.n.common_ipcf`, and the slide has 0.66.
# - The AUC of Beta(8.5, 161.5) is {eval}`book.n.narrow_auc`, and the slides have 0.59.
# :::
#
# (sec-screen-designs)=
# ## Three designs
#
# $F$ and $G$ can be estimated from [three kinds of data](#ledger-slide-three-designs). Each is one choice of masses.
#
# | Design | Case mass $a$ | Population mass $e$ | It needs |
# |---|---|---|---|
# | Risks alone | $r$ | 1 | A calibrated model |
# | Cohort | $D$ | 1 | Follow-up of everyone |
# | Case-control | $eD$ | The cases share $\mu$, and the controls $1 - \mu$ | The prevalence $\mu$, and unmatched controls |
#
# The arguments choose the design. We draw a synthetic cohort of 20,000 from the wider Beta population, and a
# case-control study with all its cases and as many controls.


# %%
def draw(rng, n=20_000):
    risk = rng.beta(*WIDE, n)
    return pd.DataFrame({"risk": risk, "cancer": rng.random(n) < risk})


def three_designs(cohort):
    sample = cohort.groupby("cancer").head(cohort.cancer.sum())
    return {
        "Risks alone": riskval.screening(cohort, risk="risk"),
        "Cohort": riskval.screening(cohort, risk="risk", outcome="cancer"),
        "Case-control": riskval.screening(
            sample, risk="risk", outcome="cancer", prevalence=0.05
        ),
    }


# %% tags=["hide-input"]
CRITERIA = {"PCF(0.1)": "pcf@0.1", "PNF(0.9)": "pnf@0.9", "iPCF(0)": "ipcf"}
rng = np.random.default_rng(2013)
runs = pd.DataFrame(
    {"Criterion": words, "Design": design, "truth": exact[WIDE][words]}
    | result.get(metric)._asdict()
    for _ in range(REPETITIONS)
    for design, result in three_designs(draw(rng)).items()
    for words, metric in CRITERIA.items()
).eval("covers = lower <= truth <= upper")

fig, ax = plt.subplots(figsize=(6.4, 2.9))
first = runs[runs.Criterion == "PCF(0.1)"].groupby("Design", sort=False).estimate
for height, (_, values) in enumerate(first):
    heights = height + np.linspace(-0.3, 0.3, len(values))
    ax.scatter(values, heights, s=8, color=CASE, alpha=0.5, linewidths=0)
ax.axvline(exact[WIDE]["PCF(0.1)"], color=BLACK, lw=1)
ax.set_yticks(range(3), runs.Design.unique())
ax.set(xlabel="Estimate of PCF(0.1)", ylim=(2.5, -0.5))
book.figure(
    "fig-screen-precision",
    "All three designs centre on the exact value (the line), but risks alone are far "
    f"more precise. Each dot is one of {REPETITIONS} synthetic studies.",
    alt="Three strips of dots around one line. The strip for risks alone is about a "
    "tenth as wide as the other two.",
)

# %% tags=["hide-input"]
summary = runs.groupby(["Criterion", "Design"], sort=False).agg(
    mean=("estimate", "mean"),
    sd=("estimate", "std"),
    se=("se", "mean"),
    covers=("covers", "mean"),
)
summary = summary.loc[list(CRITERIA)]
book.table(
    summary,
    "tab-screen-designs",
    "The standard errors match the spread of the estimates, and the 95% intervals "
    "cover the [exact values](#tab-screen-beta). Each coverage has a Monte Carlo "
    f"standard error of {np.sqrt(0.95 * 0.05 / REPETITIONS):.1%}. iPNF mirrors iPCF.",
    columns={"mean": "Mean", "sd": "SD", "se": "Mean SE", "covers": "Coverage"},
    digits={"mean": 3, "sd": 4, "se": 4, "covers": ".1%"},
)

# %% tags=["remove-cell"]
assert (abs(summary.covers - 0.95) < 4 * np.sqrt(0.95 * 0.05 / REPETITIONS)).all()
sd = summary.sd["PCF(0.1)"]
book.glue("gain", sd["Cohort"] / sd["Risks alone"], 1)
book.glue("gain_people", round((sd["Cohort"] / sd["Risks alone"]) ** 2, -1), 0)
book.glue("sampling_cost", sd["Case-control"] / sd["Cohort"], 1)
for row in ["designs", "inference", "lorenz", "summary"]:
    book.record(f"screen-{row}")

# %% [markdown]
# For PCF, risks alone cut the standard deviation by a factor of {eval}`book.n.gain`. A cohort would need about
# {eval}`book.n.gain_people` times the people to catch up. Every person's risk tells us about $G$, where a cohort
# learns of it only from its few cases. The case-control study measures a tenth of the people, and its standard
# deviation is {eval}`book.n.sampling_cost` times the cohort's.
#
# :::{dropdown} Where the standard errors come from
# They are [influence functions](#sec-variance-influence), as in [the talk](#ledger-slide-inference). One more person
# changes PCF in two ways: by adding a case above or below the cut, and by moving the cut. The second effect depends
# on the slope of the curve there, which `riskval` estimates from the nearest $n^{0.8}$ people or so. With
# risks alone it needs no smoothing: it is the risk at the cut over the mean risk. For resampling
# instead, pass `ci=riskval.Bootstrap()`. Either way the model and the prevalence count as known.
# :::
#
# ### The price of that precision
#
# With risks alone, the curve is the [Lorenz curve](#ledger-slide-lorenz-curve) $L$ of the risks, turned half a circle.
# Economists draw it for incomes: $L(x)$ is the share of all risk that is held by the lowest share $x$ of the people.
#
# $$
# \begin{aligned}
# \text{PCF}(q) &= 1 - L(1 - q), \\
# \text{PNF}(p) &= 1 - L^{-1}(1 - p).
# \end{aligned}
# $$ (eq-screen-lorenz)
#
# It measures how unequal the *predictions* are, whether or not they are true. To see the danger, keep one large synthetic cohort and
# the order of its risks, and stretch or shrink them on the logit scale. An overfitted model is a stretched one, with
# a [calibration slope](#ch-calibration-discrimination) below 1.

# %%
cohort = draw(np.random.default_rng(1), n=100_000)


def with_slope(slope):
    centre = logit(0.05)
    return expit(centre + (logit(cohort.risk) - centre) / slope)


overfitted = riskval.screening(cohort, risk=with_slope(0.6))

# %% tags=["hide-input"]
ax = riskval.screening(
    cohort, risk={"Calibrated": "risk", "Overfitted": with_slope(0.6)}
).plot("lorenz")
ax.set_ylabel("Their share of the predicted risk")
book.figure(
    "fig-screen-lorenz",
    "The overfitted model's Lorenz curve sags further, so it looks the better model. "
    "Yet the two would screen exactly the same people.",
    alt="Two Lorenz curves below the diagonal, the overfitted one lower.",
)

# %% tags=["hide-input"]
slopes = np.linspace(0.5, 1.5, 11)
fig, ax = plt.subplots()
for words, outcome, colour in [
    ("Cohort", "cancer", CASE),
    ("Risks alone", None, GREY),
]:
    found = pd.DataFrame(
        riskval.screening(cohort, risk=with_slope(x), outcome=outcome).get("pcf@0.1")
        for x in slopes
    )
    ax.fill_between(slopes, found.lower, found.upper, color=colour, alpha=0.25, lw=0)
    ax.plot(slopes, found.estimate, color=colour, lw=1.5, label=words)
ax.axhline(exact[WIDE]["PCF(0.1)"], color=BLACK, ls=":", lw=1.2, label="Exact value")
ax.set(xlabel="The model's calibration slope", ylabel="PCF(0.1)")
ax.set_yticks([0.2, 0.25, 0.3, 0.35, 0.4])
ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
ax.legend()
estimate, _, lower, upper = overfitted.get("pcf@0.1")
book.glue("promised", book.interval(estimate, lower, upper, ".1%"))
book.glue("delivered", exact[WIDE]["PCF(0.1)"], ".1%")
book.figure(
    "fig-screen-miscalibrated",
    "Away from a slope of 1, risks alone are precisely wrong. The cohort's estimate "
    "uses only the order of the risks, and does not move. Bands are 95% intervals.",
    alt="A falling curve with a very thin band crosses the exact value at slope 1. A "
    "level line with a wider band stays near the exact value throughout.",
)

# %% [markdown]
# At a slope of 0.6, the risks promise {eval}`book.n.promised` of the cases, and the programme would reach
# {eval}`book.n.delivered`. Nothing in the interval warns of it. Use risks alone to plan, with a model whose
# calibration has been checked in similar people, and use outcomes to validate.
#
# ### The two cancer models
#
# Pfeiffer ends with both kinds of estimate in the Nurses' Health Study. Our stand-ins for her models and cohorts are
# illustrative, and were not tuned to these values.

# %% tags=["hide-input"]
rows = {}
for name, nurses_cohort in cohorts.items():
    for design, outcome in [("risks", None), ("cohort", "cancer")]:
        result = riskval.screening(nurses_cohort, risk="risk", outcome=outcome)
        for words in ["PCF(0.1)", "PNF(0.9)"]:
            ours, talk = result.get(CRITERIA[words]), None
            if (name, words) != ("endometrial", "PNF(0.9)"):
                key = f"screen-{name}-{words[:3].lower()}-{design}"
                book.record({key: ours.estimate, f"{key}-se": ours.se})
                talk = f"{book.published(key):.2f} ({book.published(f'{key}-se')})"
            label = "Cohort" if outcome else "Risks alone"
            rows[f"{name.title()}, {words}", label] = {
                "Synthetic": f"{ours.estimate:.3f} ({ours.se:.4f})",
                "The talk": talk,
            }
shown = pd.DataFrame(rows).T.sort_index(level=0, sort_remaining=False)
book.table(
    shown.rename_axis(["Criterion", "Design"]),
    "tab-screen-nurses",
    "Estimates, with standard errors. The talk's endometrial PNFs are damaged in "
    "[the text we used](#ledger-slide-pcf-and-pnf-estimates): one of them is "
    f"{book.published('screen-endometrial-pnf')}.",
)

# %% [markdown]
# The message is the same in both columns: these models cannot spare many women without missing many cancers. The
# slide does not say what its brackets hold. If they are standard errors, they show a much smaller gain from risks
# alone than we find, and we cannot reproduce them.
#
# The endometrial model predicts too many cancers, and yet that hardly biases its risks-only values. An error that
# multiplies every risk by the same factor cancels in {eq}`eq-screen-calibrated`. The gap between its two synthetic
# PNFs, though over two standard errors, is chance: the cohort's estimate rests on the few dozen cases with the lowest risks.
#
# (sec-screen-wilms)=
# ## Two models on real data
#
# After treatment for Wilms tumour, a kidney cancer of childhood, suppose that one child in five could be offered
# closer surveillance. We fit two Cox models of relapse in the third National Wilms Tumor Study, and apply them in the
# fourth {cite:p}`breslow1999`. One takes the histology from the child's own hospital,
# and the other from a central laboratory. Would central review put more relapses under surveillance? The data come
# with R's `survival` package.
#
# Some children were followed for less than our three years, so we ask [`validate`](#riskval.validate) for the
# criteria. There they take [censoring weights](#sec-censoring-weights), like any metric.

# %%
children = datasets.wilms()
third, fourth = children.query("study == 3"), children.query("study == 4")
others = "stage2 + stage3 + stage4 + age_years"
models = {
    name: riskval.fit_cox(third, f"{column} + {others}", time="time", outcome="event")
    for name, column in [("Local", "unfav_local"), ("Central", "unfav")]
}
wilms = riskval.validate(
    fourth,
    risk=models,
    outcome="event",
    follow_up=riskval.FollowUp("time", horizon=3),
    metrics=["pcf@0.2", "pnf@0.8", "ipcf", "slope"],
)
paired = wilms.differences("models").set_index("metric")

# %% tags=["hide-input"]
wilms.plot("pcf_roc")
book.figure(
    "fig-screen-wilms",
    "Central review helps at the top of the queue, and hardly at all further down. "
    f"These are the {len(fourth):,} children of the fourth study, with censoring "
    "weights.",
    alt="PCF and ROC curves for two models. The central model's curves are higher "
    "over the first third, and then the two run together.",
)

# %% tags=["hide-input"]
rows = {}
for words, metric in [
    ("PCF(0.2)", "pcf@0.2"),
    ("PNF(0.8)", "pnf@0.8"),
    ("iPCF(0)", "ipcf"),
]:
    gap = paired.loc[metric.partition("@")[0]]
    rows[words] = {name: wilms.get(metric, model=name).estimate for name in models} | {
        "Difference (95% interval)": book.interval(
            gap.estimate, gap.lower, gap.upper, 3
        ),
        "P-value": gap.p,
    }
book.table(
    pd.DataFrame(rows).T,
    "tab-screen-wilms",
    "Paired tests of central against local histology.",
    digits=3,
)

# %% tags=["remove-cell"]
local, central = (wilms.get("pcf@0.2", model=name) for name in models)
assert paired.p["pcf"] < 0.05 < paired.p["pnf"] and central.lower < local.upper
book.glue("local", local.estimate, ".0%")
book.glue("central", central.estimate, ".0%")
book.glue("paired_se", paired.se["pcf"], 3)
book.glue("unpaired_se", np.hypot(local.se, central.se), 3)

book.glue("wilms_slope", wilms.get("slope", model="Central").estimate)

# %% [markdown]
# With a fifth of the children, central review reaches {eval}`book.n.central` of the relapses, against
# {eval}`book.n.local`. The two models' own intervals overlap, but both are judged on the same children, and most of
# their noise is shared. The paired standard error is {eval}`book.n.paired_se`, where treating them as independent
# would give {eval}`book.n.unpaired_se`. For a programme that must reach four relapses in five, no gain shows. What a
# better model is worth depends on the programme, so choose $q$ or $p$ before looking.
#
# Add `training=` with `selection=` or `verification=`, and the same call gives the criteria under another cohort's
# case mix or practice.
#
# (sec-screen-auc-needed)=
# ## What AUC does a programme need?
#
# Many small risk factors that multiply make the log of risk roughly normal, with some standard deviation $\sigma$.
# For a rare disease, {eq}`eq-screen-calibrated` then shifts the cases' log risk up by $\sigma^2$, the AUC is
# $\Phi(\sigma/\sqrt 2)$, and
#
# $$
# z_\text{PCF} = z_q + \sqrt 2\, z_\text{AUC},
# $$ (eq-screen-needed)
#
# where $z_x = \Phi^{-1}(x)$ is the normal quantile. Solve it for the AUC that reaches a share $p$ of the cases.


# %%
def auc_needed(q, p):
    return stats.norm.cdf((stats.norm.ppf(p) - stats.norm.ppf(q)) / np.sqrt(2))


# %% tags=["hide-input"]
fig, ax = plt.subplots()
for q, line in [(0.5, ":"), (0.2, "--"), (0.1, "-")]:
    reached = np.linspace(q, 0.9999, 400)
    ax.plot(auc_needed(q, reached), reached, line, color=CASE, label=f"Screen {q:.0%}")
for name, design in [("breast", "Breast"), ("endometrial", "Endometrial")]:
    point = [
        book.published(x) for x in (f"abs-{name}-auc", f"screen-{name}-pcf-cohort")
    ]
    ax.plot(*point, "D", color=BLACK, ms=6)
    ax.annotate(design, point, (6, -13), textcoords="offset points")
ax.set(xlabel="AUC", ylabel=CAUGHT, xlim=(0.5, 1), ylim=(0, 1.02))
ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
ax.legend(loc="lower right")
for name, q, p in [("half", 0.5, 0.8), ("fifth", 0.2, 0.8), ("tenth", 0.1, 0.9)]:
    book.glue(f"auc_{name}", auc_needed(q, p))
book.figure(
    "fig-screen-needed",
    "Reaching most cases by screening few people takes an AUC near 0.9. The curves "
    "assume log-normal risks. The diamonds are the talk's two real models, with 10% "
    "screened.",
    alt="Three rising curves of PCF against AUC. The two real models lie low on the "
    "left, close to the curve for screening 10%.",
)

# %% [markdown]
# To reach 80% of the cases by screening half the population takes an AUC of {eval}`book.n.auc_half`. To do it with a
# fifth takes {eval}`book.n.auc_fifth`, and 90% from a tenth takes {eval}`book.n.auc_tenth`. Hence
# [the talk's conclusion](#ledger-slide-summary), that screening a population calls for strong discrimination. A model
# can be calibrated, and useful for advising one woman, and still be far too blunt to decide who is left unscreened. Remember too that a case *followed* is not a life saved.
# That depends on the test and the treatment, of which these criteria know nothing.
#
# ## What to remember
#
# - PCF says what a budget buys, and PNF what a goal costs. They read one curve in two directions.
# - Risks alone give very precise estimates, which are only as true as the model's calibration.
# - With outcomes, only the order of the risks matters. A case-control study also needs the prevalence.
# - Compare models with a paired test, at the budget that you will really have.
# - An AUC of 0.6 or 0.7 cannot confine screening to a few people without missing most cases.
#
# The last part of the book is practice, and starts with [the Wilms tumour trials](#ch-wilms-tumour) in full.
#
# ## Exercises

# %% [markdown]
# ### Exercise: The queue without outcomes
#
# The twelve men's risks add up to 5, and the highest three are 0.70, 0.65 and 0.60. Find PCF(1/4) from the risks
# alone. What does it become if every risk is halved?

# %% [markdown]
# **Solution.** It is $1.95/5$, below the one half that their outcomes gave. Halving changes nothing, since only each
# man's share of the total counts.

# %%
for words, risk in [("As given", men.risk), ("Halved", men.risk / 2)]:
    found = riskval.screening(men, risk=risk, q=0.25).get("pcf@0.25")
    print(f"{words}: {found.estimate:.2f}")

# %% [markdown]
# ### Exercise: Forget the prevalence
#
# Analyse a case-control sample of `cohort` as though it were a cohort. Is PCF(0.1) too high or too low? And how much
# does it matter if the prevalence is given, but is wrong by a factor of two?

# %% [markdown]
# **Solution.** Too low. When half the sample are cases, even a perfect model can fit only a fifth of them into the top
# tenth. A wrong prevalence matters much less: while the disease is rare, the controls set the cut.

# %%
sample = cohort.groupby("cancer").head(cohort.cancer.sum())
for prevalence in (None, 0.025, 0.05, 0.1):
    found = riskval.screening(
        sample, risk="risk", outcome="cancer", prevalence=prevalence
    )
    print(f"Prevalence {prevalence}: {found.get('pcf@0.1').estimate:.3f}")

# %% [markdown]
# ### Exercise: Trust the Wilms model's risks?
#
# In the fourth study, the central model has a calibration slope of {eval}`book.n.wilms_slope`. Will risks alone
# overstate or understate its PCF(0.2)? Check.

# %% [markdown]
# **Solution.** A slope below 1 means that the risks are too spread out, so they promise too much. The gap is within the
# noise of the outcomes here, but it is several times the margin that the risks claim for themselves.

# %%
risk = models["Central"].predict_risk(fourth, 3)
alone = riskval.screening(fourth, risk=risk, q=0.2)
for words, (estimate, _, lower, upper) in [
    ("Risks alone", alone.get("pcf@0.2")),
    ("Outcomes", wilms.get("pcf@0.2", model="Central")),
]:
    print(f"{words}: {book.interval(estimate, lower, upper, 3)}")

# %% [markdown]
# ### Exercise: Carry PCF to another population
#
# A model is calibrated in two populations, whose risks are Beta(2.5, 10) and Beta(1.5, 6). You have outcomes in the
# second, and only risks in the first. Use selection weights to estimate the first one's PCF(0.1), and compare it with
# [the exact value](#tab-screen-beta).

# %% [markdown]
# **Solution.** The log ratio of two Beta densities is linear in $\log r$ and $\log(1 - r)$, so those are the terms.
# PCF depends on case mix, just as the AUC does.

# %%
rng = np.random.default_rng(2)
first = pd.DataFrame({"risk": rng.beta(2.5, 10, 50_000)})
second = pd.DataFrame({"risk": rng.beta(1.5, 6, 50_000)})
second["cancer"] = rng.random(len(second)) < second.risk

carried = riskval.validate(
    second,
    risk="risk",
    outcome="cancer",
    training=first,
    selection="np.log(risk) + np.log(1 - risk)",
    metrics="pcf@0.1",
)
for row in carried.table.itertuples():
    shown = book.interval(row.estimate, row.lower, row.upper, 3)
    print(f"{book.LABELS[row.adjustment]}: {shown}")
