# %% [markdown]
# (ch-absolute-risk)=
# # Absolute risk with competing causes
#
# *"You say that my family history raises my risk by 40%. But what is the chance that I will actually get breast
# cancer?"* A relative risk cannot answer her. The answer depends on her age, on how far ahead she looks, and on
# whether something else ends her life first.
#
# After this chapter you can build that answer from published relative risks and a registry's rates, as
# {cite:t}`pfeiffer2013` does in the talk that this part follows, and check it in a cohort. You need the hazard, from
# [the first chapter](#ch-risk-models).
#
# :::{warning}
# The talk gives six relative risks and no rates. Every other input of the two cancer models here is illustrative,
# and their cohorts are synthetic. They teach the method, and must not be used to counsel anyone.
# :::

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.ticker import PercentFormatter
from scipy.integrate import quad

import riskval
from riskval import book
from riskval.book import datasets, nurses

book.style()
CANCERS = ["breast", "endometrial"]

registry = nurses.RATES.rename(columns={"breast": "incidence"})
years = np.linspace(0, 40, 161)


def from_fifty(rates):
    model = riskval.AbsoluteRisk({}, rates, 0, per=100_000)
    return model.predict_risk(pd.DataFrame({"age": 50 + 0 * years}), years)


with_death = from_fifty(registry)
without_death = from_fifty(registry.assign(mortality=0))

fig, ax = plt.subplots()
ax.plot(50 + years, without_death, "--", color=book.COLOURS["reference"])
ax.plot(50 + years, with_death, color=book.COLOURS["case"])
ax.text(81, 0.125, "If nobody died\nof anything else", ha="right")
ax.text(78, 0.072, "Absolute risk")
ax.set(xlabel="Age (years)", ylabel="Breast cancer since age 50", xlim=(50, 90))
ax.set_ylim(0, 0.15)
ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
book.figure(
    "fig-absolute-lifetime",
    "Death from other causes hardly matters over ten years from age 50, but by 90 it "
    f"takes the risk from {without_death[-1]:.1%} down to {with_death[-1]:.1%}. "
    "The rates are illustrative.",
    alt="Two rising curves of risk against age. They coincide until about 65, and "
    "then the absolute risk bends below the risk that ignores death.",
)

# %% [markdown]
# ## A thousand women, by hand
#
# Follow 1,000 women from age 70 to 80, with round, high rates. Up to 75, the hazard of cancer is 0.01 a year, and
# that of death from other causes is 0.04. After 75, both double. Whichever comes first ends a woman's story, so
# the two causes *compete*.
#
# In the first band the total hazard is 0.05, and a share $1 - e^{-0.05 \times 5}$ of the women meet one fate or the
# other. Cancer is a fifth of the hazard, so it takes a fifth of them. The second band works in the same way, on
# the women who are left.

# %%
cancer = np.array([0.01, 0.02])
death = np.array([0.04, 0.08])

total = cancer + death
staying = np.exp(-5 * total)  # through a band, having reached it
reaching = np.append(1, staying.cumprod()[:-1])
cases = reaching * (1 - staying) * cancer / total

# %% tags=["hide-input"]
ignoring = 1 - np.exp(-5 * cancer.sum())
book.glue("by_hand", cases.sum(), ".2%")
book.glue("ignoring", ignoring, ".2%")
fates = {
    "Start the band": reaching,
    "Get cancer": cases,
    "Die first": cases * death / cancer,
    "Are left": reaching * staying,
}
book.table(
    1000 * pd.DataFrame(fates, index=pd.Index(["70 to 75", "75 to 80"], name="Age")),
    "tab-absolute-hand",
    "What becomes of 1,000 women. Only those who reach a band can get cancer in it.",
    digits=1,
)

# %% [markdown]
# The ten-year **absolute risk** is the sum of the cases, {eval}`book.n.by_hand`. The usual survival formula,
# $1 - e^{-(0.05 + 0.10)}$, gives {eval}`book.n.ignoring`, because it lets the dead go on getting cancer.
#
# In general, take a woman of age $t$ with risk factors $x$. Write $h(s \mid x)$ for her hazard of cancer at age $s$,
# and $m(s)$ for her hazard of death from other causes. Her risk over the next $\tau$ years is
#
# $$
# \begin{aligned}
# r &= \int_t^{t+\tau} h(s \mid x)\, S(s)\, ds, \\
# S(s) &= e^{-\int_t^s \{h(y \mid x) + m(y)\}\, dy}.
# \end{aligned}
# $$ (eq-absolute-risk)
#
# Read it as a sum over ages: she is still alive and free of cancer at $s$, with probability $S(s)$, and is
# diagnosed just then. Where the hazards are constant within bands, the integral is exactly the sum that we did
# by hand. {py:class}`riskval.AbsoluteRisk` does that sum, for any starting age and horizon.
# [The talk's formula](#ledger-slide-absolute-risk) also lets $m$ depend on $x$; a population's table cannot, but
# [a cohort of your own](#sec-absolute-cohort) can.

# %%
bands = pd.DataFrame(
    {"start": [70, 75], "stop": [75, 80], "incidence": cancer, "mortality": death}
)
plain = riskval.AbsoluteRisk({}, bands, attributable_risk=0)  # no risk factors yet
risk = plain.predict_risk(pd.DataFrame({"age": [70]}), horizon=10)[0]
print(f"By hand {cases.sum():.6f}, riskval {risk:.6f}")


# %% tags=["remove-cell"]
def density(t):
    band = int(t >= 5)
    return cancer[band] * np.exp(-total @ [min(t, 5), max(t - 5, 0)])


assert np.allclose(risk, [cases.sum(), quad(density, 0, 10, points=[5])[0]], 0, 1e-10)
book.record("abs-formula")

# %% [markdown]
# ## Three sources, one hazard
#
# Few studies are large enough to estimate the hazard of one cancer at every age. So the model is put together
# from parts, each from the source that knows it best.
#
# | Part | Symbol | Source |
# |---|---|---|
# | Relative risk | $\mathit{rr}(x)$ | A cohort or a case-control study |
# | Attributable risk | $\mathit{AR}$ | That study's cases, or a survey of the population |
# | Incidence and mortality, by age | $h^*(t)$, $m(t)$ | Registries |
#
# The hazard is $h_0(t)\,\mathit{rr}(x)$, where $h_0$ belongs to a woman with no risk factors. The registry's
# $h^*$ is not $h_0$: it averages over all women, with their risk factors, so $h^* = h_0\,E[\mathit{rr}]$. The
# **attributable risk** is the share of cases that would vanish if every woman had the baseline hazard,
# $\mathit{AR} = 1 - h_0/h^*$. This gives [the talk's recipe](#ledger-slide-combining-sources):
#
# $$
# h(t \mid x) = h^*(t)\,(1 - \mathit{AR})\,\mathit{rr}(x).
# $$ (eq-absolute-hazard)
#
# There are two ways to find the missing factor:
#
# $$
# \begin{aligned}
# 1 - \mathit{AR} &= 1 / E[\mathit{rr}] \\
# &= E[1/\mathit{rr} \mid \text{case}].
# \end{aligned}
# $$ (eq-absolute-attributable)
#
# The second holds because a woman turns up among the cases in proportion to her $\mathit{rr}$, and dividing by
# it undoes that. Suppose that one woman in four has a factor that triples the hazard. The mean relative risk is
# 1.5, so $\mathit{AR} = 1/3$. Half the cases have the factor, so their mean of $1/\mathit{rr}$ is $2/3$, and
# again $\mathit{AR} = 1/3$. {py:func}`riskval.attributable_risk` takes either sample.

# %%
population = pd.DataFrame({"exposed": [1, 0, 0, 0]})
diagnosed = pd.DataFrame({"exposed": [1, 0]})

from_population = riskval.attributable_risk({"exposed": 3}, reference=population)
from_cases = riskval.attributable_risk({"exposed": 3}, cases=diagnosed)
print(f"From the population {from_population:.4f}, from the cases {from_cases:.4f}")

# %% [markdown]
# The recipe assumes that the relative risks hold in the registry's population, and that the sample has that
# population's mix of risk factors. If the mix changes with age, give one attributable risk for each band.
#
# ## Models for breast and endometrial cancer
#
# Pfeiffer's relative risks come from two pooled cohorts of white, non-Hispanic women aged 50 and over
# ([their sizes](#ledger-slide-development-cohorts)). Her slide prints six of them, and only marks the other
# factors as being in the model. We fill in most of those with modest values of our own, and read each relative risk as
# applying per step from one category to the next.


# %% tags=["hide-input"]
def shown(name, factor):
    ratio = nurses.relative_risks(name).get(factor)
    if factor in nurses.FROM_THE_TALK[name]:
        return f"{ratio:.2f}"
    return "–" if ratio is None else f"({ratio:.2f})"


ratios = {
    words: {name.title(): shown(name, factor) for name in CANCERS}
    for factor, (words, _) in nurses.FACTORS.items()
}
book.table(
    pd.DataFrame(ratios).T.rename_axis("Risk factor"),
    "tab-absolute-ratios",
    "Relative risks per step. Plain numbers are [the talk's]"
    "(#ledger-slide-relative-risks); those in brackets are illustrative. A dash marks "
    "a factor that our model leaves out.",
)

# %% [markdown]
# With a table of rates, `registry`, and a survey of the population, the breast cancer model takes three lines.
# `nurses.model` builds either model in this way.

# %%
ratios = nurses.relative_risks("breast")
share = riskval.attributable_risk(ratios, reference=nurses.reference())
breast = riskval.AbsoluteRisk(ratios, registry, share, per=100_000)

models = {"breast": breast, "endometrial": nurses.model("endometrial")}

# %% tags=["hide-input"]
mean_ratio = breast.relative_risk(nurses.reference()).mean()
assert np.allclose(breast.rates.baseline * mean_ratio, breast.rates.incidence)
book.record("abs-hazard")
book.glue("share", share, ".0%")
book.glue("mean_ratio", mean_ratio)

rates = 100_000 * breast.rates
edges = [*registry.start, registry.stop.iloc[-1]]
fig, ax = plt.subplots()
for column, words, colour, line, height in [
    ("mortality", "Death from\nother causes", "reference", "-", 0.8),
    ("incidence", "Registry, $h^*$", "case", "-", 1),
    ("baseline", "No risk\nfactors, $h_0$", "case", "--", 0.95),
]:
    style = {"color": book.COLOURS[colour], "ls": line, "lw": 2}
    ax.stairs(rates[column], edges, baseline=None, **style)
    ax.text(90.7, height * rates[column].iloc[-1], words, va="center")
ax.set(xlabel="Age (years)", ylabel="Rate per 100,000 woman-years", yscale="log")
ax.set_yticks(
    [100, 300, 1000, 3000, 10_000], ["100", "300", "1,000", "3,000", "10,000"]
)
ax.set_xlim(50, 90)
book.figure(
    "fig-absolute-rates",
    "The attributable risk moves the registry's breast cancer rates down to those of "
    "a woman with no risk factors. Mortality outgrows both. The rates are illustrative.",
    alt="Three step curves on a log scale. Mortality climbs steadily; the registry's "
    "rate levels off after 70, and the baseline runs parallel below it.",
)

# %% [markdown]
# The average woman in the survey has a relative risk of {eval}`book.n.mean_ratio`, so the attributable risk is
# {eval}`book.n.share`. That is a scaling factor, and no promise of what prevention could achieve: nobody can give
# up her family history.
#
# ## Two women of fifty
#
# The talk contrasts two non-smokers with no benign breast disease. The first is slim and has three children, the
# eldest born when she was 25. She has not reached the menopause, has never taken hormones or the pill, does not
# drink, and has no family history. The second has a body-mass index of 40 and one child, born when she was 39.
# She is past the menopause, has taken both the pill and hormones, has more than one drink a day, and has a family
# history.

# %%
two = pd.DataFrame(
    {
        "bmi": [0, 4],
        "no_pill": [1, 0],
        "hormones": [0, 1],  # we assume under ten years
        "few_births": [0, 1],
        "family_history": [0, 1],
        "late_first_birth": [1, 2],
        "alcohol": [0, 2],
        "late_menopause": [1, 0],  # we assume that the first reaches it by 55
    }
).assign(age=50, benign_disease=0, never_smoked=1, former_smoker=0)

ten_years = {name: models[name].predict_risk(two, horizon=10) for name in CANCERS}

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.7), sharey=True)
years = np.linspace(0, 20, 41)
for ax, name in zip(axes, CANCERS, strict=True):
    for woman, line in enumerate(["--", "-"]):
        path = models[name].predict_risk(two.iloc[[woman] * len(years)], years)
        style = {"color": book.COLOURS["case"]}
        ax.plot(50 + years, path, line, label=f"Woman {woman + 1}", **style)
        key = f"abs-woman{woman + 1}-{name}"
        ax.plot(60, book.published(key) / 100, "D", mec="black", **style)
        book.record(key, 100 * ten_years[name][woman])
        book.glue(f"{name}_{woman + 1}", ten_years[name][woman], ".1%")
    ax.set(title=f"{name.title()} cancer", xlabel="Age (years)")
axes[0].plot([], [], "D", color="white", mec="black", label="The talk")
axes[0].legend()
axes[0].set_ylabel("Absolute risk since age 50")
axes[0].yaxis.set_major_formatter(PercentFormatter(1, 0))
book.figure(
    "fig-absolute-women",
    "Two women of the same age can have very different risks. The lines are our "
    "illustrative models; the diamonds are [the talk's ten-year risks]"
    "(#ledger-slide-two-women), to which they were not tuned.",
    alt="Risk against age for two women and two cancers. The second woman's curves "
    "rise several times as fast as the first's.",
)

# %% [markdown]
# Our models put the ten-year risks of breast cancer at {eval}`book.n.breast_1` and {eval}`book.n.breast_2`, and
# those of endometrial cancer at {eval}`book.n.endometrial_1` and {eval}`book.n.endometrial_2`. The gap is wider
# for endometrial cancer, because one strong factor, body mass, is multiplied in four times. The talk's gap is
# wider still, which is a reminder that most of our inputs are not hers.
#
# ## Does the model hold in a new cohort?
#
# Give each of $N$ women her risk $r_i$, wait, and set $D_i = 1$ if she is diagnosed in time. A woman who dies
# first has $D_i = 0$. She is not censored, because the model has already allowed for her death.
#
# The model is [well calibrated](#ledger-slide-calibration) if $P(D = 1 \mid r) = r$ at every $r$. Then the mean
# risk is the share who are diagnosed, and the expected count $E = \sum_i r_i$ should match the observed count
# $O = \sum_i D_i$. The talk reports $E/O$, so a value above 1 means that the model predicts too many. The rest of
# this book uses the reciprocal, O/E. For a rare disease $O$ is nearly Poisson, and $\log O$ has variance $1/O$,
# which gives the 95% interval
#
# $$
# \frac{E}{O} \exp\left(\pm \frac{1.96}{\sqrt{O}}\right).
# $$ (eq-absolute-interval)
#
# Pfeiffer validated both models in the Nurses' Health Study. Our synthetic cohorts have its size and its ages, 51
# to 70. Their breast cancer follows the model. Their hazard of endometrial cancer is the model's divided by 1.2,
# to mimic what she found. The talk gives no length of follow-up; we take 14 years, which gives about as many cases.


# %%
def expected_over_observed(expected, observed):
    return expected / observed * np.exp(np.array([0, -1.96, 1.96]) / np.sqrt(observed))


cohorts = {name: nurses.cohort(name, years=14) for name in CANCERS}
results = {
    name: riskval.validate(cohort, risk="risk", outcome="cancer")
    for name, cohort in cohorts.items()
}

# %% tags=["hide-input"]
rows = {}
for name, cohort in cohorts.items():
    ours = {"n": len(cohort), "o": cohort.cancer.sum(), "e": cohort.risk.sum()}
    talk = {key: book.published(f"abs-{name}-{key}") for key in ours}
    for source, counts in [("The talk's counts", talk), ("Synthetic", ours)]:
        ratio = expected_over_observed(counts["e"], counts["o"])
        rows[name.title(), source] = [*counts.values(), book.interval(*ratio, 2)]
    from_talk = expected_over_observed(talk["e"], talk["o"])
    ours |= dict(zip(["ratio", "lower", "upper"], from_talk, strict=True))
    ours |= {"synthetic": ratio[0], "auc": results[name].get("auc").estimate}
    book.record({f"abs-{name}-{key}": value for key, value in ours.items()})

    oe = results[name].get("oe")
    inverted = 1 / np.array([oe.estimate, oe.upper, oe.lower])
    assert np.allclose(inverted, ratio, atol=0.005)
    book.glue(f"{name}_ratio", book.interval(*inverted, 2))
    book.glue(f"{name}_auc", ours["auc"])
    book.glue(f"{name}_talk_auc", book.published(f"abs-{name}-auc"))

misplaced = from_talk[0] * np.exp(np.array([-1.96, 1.96]) / np.sqrt(talk["e"]))
book.glue("misplaced", "{:.2f} to {:.2f}".format(*misplaced))
book.record(dict.fromkeys(["abs-calibration", "abs-auc"]))
book.table(
    pd.DataFrame(rows, ["Women", "O", "E", "E/O (95% interval)"]).T.rename_axis(
        ["Cancer", "Cohort"]
    ),
    "tab-absolute-validation",
    "The breast cancer model predicts about the right number of cases, and the "
    "endometrial model too many. The synthetic cohorts were tuned to [the talk's "
    "table](#ledger-slide-validation), so their agreement with it is no evidence.",
    digits=0,
)

# %% [markdown]
# `riskval.validate` does not assume a Poisson count, but with so rare an outcome it agrees. The reciprocal
# of its O/E is {eval}`book.n.breast_ratio` for breast cancer and {eval}`book.n.endometrial_ratio` for endometrial cancer.
#
# :::{note}
# For endometrial cancer the slide, as printed in the text we used, has a slightly narrower interval than its own
# counts give. With $E$ in place of $O$ under the root we get {eval}`book.n.misplaced`, which is what it prints.
# The conclusion is the same.
# :::
#
# A total can be right while the parts are wrong, so compare the counts along the range of risk as well.

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.8))
for ax, (name, cohort) in zip(axes, cohorts.items(), strict=True):
    tenths = cohort.groupby(pd.qcut(cohort.risk, 10, labels=False))
    error = 1.96 * tenths.cancer.sem()
    ax.axline((0, 0), slope=1, color=book.COLOURS["reference"], ls="--", lw=1)
    style = {"fmt": "o", "ms": 4, "lw": 1.2, "color": book.COLOURS["validation"]}
    ax.errorbar(tenths.risk.mean(), tenths.cancer.mean(), error, **style)
    top = 1.15 * tenths.risk.mean().max()
    ax.set(title=f"{name.title()} cancer", xlabel="Predicted 14-year risk")
    ax.set(xlim=(0, top), ylim=(0, top))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(np.arange(0, top, 0.02))
        axis.set_major_formatter(PercentFormatter(1, 0))
axes[0].set_ylabel("Share diagnosed")
book.figure(
    "fig-absolute-calibration",
    "The endometrial model predicts too many all along the range of risk. Each point "
    "is a tenth of a synthetic cohort, with its 95% interval.",
    alt="Observed against predicted risk. The breast cancer points follow the "
    "diagonal; most endometrial points lie below it.",
)

# %% [markdown]
# ## How far apart are the risks?
#
# A model that gave every woman the average risk would have $E/O = 1$, and would be no help in choosing among
# them. Its use lies in the spread of its risks, their distribution $F$.

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, 2, figsize=(7.2, 5.6), sharex="col")
for (above, below), name, top in zip(axes.T, CANCERS, [0.15, 0.10], strict=True):
    cohort, bins = cohorts[name], np.linspace(0, top, 31)
    assert (cohort.risk > top).mean() < 0.01
    above.hist(cohort.risk, bins, color=book.COLOURS["validation"])
    above.set_title(f"{name.title()} cancer")
    for value, words, colour in [(0, "Non-cases", "control"), (1, "Cases", "case")]:
        risks = cohort.risk[cohort.cancer == value]
        style = {"color": book.COLOURS[colour], "label": words, "element": "step"}
        shares = np.full(len(risks), 100 / len(risks))
        sns.histplot(
            x=risks, weights=shares, bins=list(bins), alpha=0.3, ax=below, **style
        )
    below.set(xlabel="Predicted 14-year risk", ylabel="", xlim=(0, top))
    below.set_xticks(np.arange(0, top + 0.01, 0.05))
    below.xaxis.set_major_formatter(PercentFormatter(1, 0))
axes[0, 0].set_ylabel("Women")
axes[1, 0].set_ylabel("Share of the group (%)")
axes[1, 1].legend()
book.record(dict.fromkeys(["abs-distribution", "abs-distribution-cases"]))
book.figure(
    "fig-absolute-distributions",
    "Future cases have higher risks than other women, but the two groups mostly "
    "overlap. Above, [all women](#ledger-slide-distribution-of-risk) of the synthetic "
    "cohorts; below, by outcome. Under 1% of women lie beyond the right edge.",
    alt="Four histograms of risk, all skewed to the right, the endometrial ones more "
    "so. The cases' histograms are shifted a little towards higher risk.",
)

# %% [markdown]
# The [AUC](#ledger-slide-discrimination) measures that overlap. Here it is {eval}`book.n.breast_auc` for breast cancer and {eval}`book.n.endometrial_auc` for
# endometrial cancer. The real models reached only {eval}`book.n.breast_talk_auc` and
# {eval}`book.n.endometrial_talk_auc`; our illustrative inputs were not tuned to those values.
# There as here, the model that is worse calibrated ranks women better.
#
# (sec-absolute-cohort)=
# ## When one cohort supplies everything
#
# A cohort with enough events needs no registry. Fit one Cox model for each cause, treating the other cause as
# censoring, and put both hazards into {eq}`eq-absolute-risk`. They now come in jumps at the event times, so
# $S$ is a product of one minus each total jump, and the integral is a sum.
#
# Here are real data: Mayo Clinic patients with a monoclonal gammopathy, a blood disorder of later life that
# sometimes progresses to a malignancy {cite:p}`kyle2002`. The data come with R's `survival` package.

# %%
patients = datasets.mgus2().eval("years = time / 12")
formula = "age + male + mspike"  # mspike is the size of the serum protein spike

competing = riskval.fit_cox(
    patients, formula, time="years", outcome="event", event=1, competing=[2]
)
naive = riskval.fit_cox(
    patients.eval("progressed = event == 1"),
    formula,
    time="years",
    outcome="progressed",
)

# %% tags=["hide-input"]
book.glue("progressed", competing.events)
book.glue("died", competing.competing[2].events)
book.glue("patients", competing.n)
men = pd.DataFrame({"age": np.arange(45, 86), "male": 1, "mspike": 1.2})
fig, ax = plt.subplots()
style = {"color": book.COLOURS["reference"], "label": "Death treated as censoring"}
ax.plot(men.age, naive.predict_risk(men, 15), "--", **style)
style = {"color": book.COLOURS["case"], "label": "Absolute risk"}
ax.plot(men.age, competing.predict_risk(men, 15), **style)
ax.set(xlabel="Age at diagnosis (years)", ylabel="Progression within 15 years")
ax.set_yticks(np.arange(0, 0.21, 0.05))
ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
ax.legend()
book.figure(
    "fig-absolute-gammopathy",
    "The hazard of progression rises with age, yet the oldest patients are the least "
    "likely to progress. The curves are for a man with a spike of 1.2.",
    alt="Risk against age at diagnosis. The curve that censors deaths climbs "
    "steadily; the absolute risk is level and then falls.",
)

# %% [markdown]
# Of the {eval}`book.n.patients` patients, {eval}`book.n.progressed` progressed and {eval}`book.n.died` died
# first. With a competitor that strong, ignoring it makes risk seem to rise with age, where it falls. To
# validate such a model when people are also lost to follow-up, see [competing events](#sec-censoring-competing).
#
# ## What to remember
#
# - Absolute risk is the chance of a diagnosis between two ages, in a world where people also die of other things.
#   Ignoring those deaths overstates it, most in the old and over long horizons.
# - A registry's rate belongs to the average person. Multiply it by $1 - \mathit{AR}$ before applying relative risks.
# - In validation, someone who dies first is a non-case.
# - $E/O$ checks the level of the risks, and the AUC their order. A model can pass either and fail the other.
#
# [The next chapter](#ch-whom-to-screen) asks whether these models rank women well enough to guide a screening
# programme.
#
# ## Exercises

# %% [markdown]
# ### Exercise: Forget the attributable risk
#
# A colleague multiplies the registry's rates by the relative risks directly. Guess $E/O$ in the synthetic breast
# cancer cohort, then compute it. What happens to the AUC?

# %% [markdown]
# **Solution.** Every hazard is too high by the mean relative risk, so $E/O$ is close to that mean. It is a little
# lower, because risk grows more slowly than hazard. The order of the women barely changes, so the AUC cannot
# reveal the mistake.

# %%
wrong = riskval.AbsoluteRisk(ratios, registry, attributable_risk=0, per=100_000)
women = cohorts["breast"]
for words, model in [("With AR", breast), ("Without", wrong)]:
    result = riskval.validate(
        women, risk=model.predict_risk(women, 14), outcome="cancer"
    )
    oe, auc = result.get("oe").estimate, result.get("auc").estimate
    print(f"{words}: E/O {1 / oe:.2f}, AUC {auc:.3f}")

# %% [markdown]
# ### Exercise: Drop the women who died
#
# Another colleague removes the women who died without breast cancer, "because we cannot know whether they would
# have got it". Which way does $E/O$ move?

# %% [markdown]
# **Solution.** Down. No case is removed, so $O$ stays, while $E$ loses the risks of the women who died. A correct
# model then seems to predict too few cancers.

# %%
women = cohorts["breast"]
no_deaths = women.query("event != 2")
for words, kept in [("Everyone", women), ("Deaths dropped", no_deaths)]:
    ratio = expected_over_observed(kept.risk.sum(), kept.cancer.sum())
    print(f"{words}: E/O {book.interval(*ratio, 2)}")

# %% [markdown]
# ### Exercise: A longer life
#
# Halve mortality at every age. What happens to the first woman's risk of breast cancer by 60, and by 90? Has her
# hazard of cancer changed?

# %% [markdown]
# **Solution.** Her hazard is the same, but she has more years in which to meet it. Better health care can raise
# the absolute risk of a cancer without causing any.

# %%
healthier = registry.assign(mortality=registry.mortality / 2)
longer = riskval.AbsoluteRisk(ratios, healthier, share, per=100_000)
for horizon in (10, 40):
    before, after = (model.predict_risk(two, horizon)[0] for model in (breast, longer))
    print(f"By {50 + horizon}: from {before:.2%} to {after:.2%}")

# %% [markdown]
# ### Exercise: How large a validation study?
#
# How many cases does it take for the interval {eq}`eq-absolute-interval` to reach no more than 10% above the
# estimate? How many women is that for endometrial cancer, followed for five years?

# %% [markdown]
# **Solution.** Solve $1.96/\sqrt{O} = \log 1.1$, and divide by the mean risk. Precision comes from the cases, so
# a rare cancer needs a very large cohort.

# %%
needed = (1.96 / np.log(1.1)) ** 2
mean_risk = models["endometrial"].predict_risk(cohorts["endometrial"], 5).mean()
print(
    f"{np.ceil(needed):.0f} cases, or about {round(needed / mean_risk, -3):,.0f} women"
)
