# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Why MP and LEACE work
#
# **How little must we remove before no linear probe can learn a concept?**
#
# Only the differences between the class means. Mean projection, or MP {cite:p}`haghighatkhah2022`, and
# LEACE {cite:p}`belrose2023` both remove exactly those, in one step. That is why
# {cite:t}`dobrzeniecka2025` find them so much gentler than INLP. Their Section 2.2 calls MP a heuristic,
# but it has the same guarantee as LEACE.
#
# In this part the concept has $k$ classes, such as parts of speech.

# %% tags=["parameters"]
seed = 0
dimension = 16  # at least 2
instances = 30

# %% tags=["hide-input"]
from repro.study.display import geometry as draw
from repro.study.display import ledger, show, start
from repro.theory.datasets import Dataset

start()

# %% [markdown]
# (guarding)=
# ## Equal means defeat every linear probe
#
# A linear probe learns by noticing that one class scores higher than another *on average*. If all
# classes have the same mean vector, they have the same mean score under any weights, and there is
# nothing to notice. The concept is then said to be *guarded*.
#
# ```{prf:theorem} equal means guard the concept
# :label: theorem-equal-means-guard-concept
# :nonumber:
# Suppose that every class has the same mean. Under any loss that is convex in the scores, no linear
# probe $Wz + b$ has a lower average loss than the best constant prediction.
# ```
#
# ```{dropdown} Proof
# Let $\ell(s, j)$ be the loss of scores $s$ on a point of class $j$, and let $\mu$ be the common
# mean. By Jensen's inequality, the average of $\ell(Wz + b, j)$ over class $j$ is at least
# $\ell(W\mu + b, j)$.
#
# Weight each class by its share $\pi_j$ of the points, and add. The probe's average loss is at least
#
# $$\sum_j \pi_j\, \ell(W\mu + b, j),$$
#
# which is the loss of always giving the scores $W\mu + b$. ∎
# ```
#
# Nothing short of equal means will do.
#
# ```{prf:proposition} unequal means can be learnt
# :label: proposition-unequal-means
# :nonumber:
# If some class mean differs from the overall mean, some linear probe has a lower cross-entropy than
# the best constant prediction.
# ```
#
# ```{dropdown} Proof
# The best constant predicts the shares $\pi_j$. It is the probe with $W = 0$ and $b_j = \log \pi_j$.
# There, the gradient of the mean cross-entropy in the $j$-th row of $W$ is the average of
# $(\pi_j - [c = j])\, z$, where $[c = j]$ is 1 on class $j$ and 0 elsewhere. That average is
#
# $$\pi_j\, (\mu - \mu_j),$$
#
# where $\mu_j$ is the mean of class $j$. If it is not zero for some $j$, a small step against it lowers the loss. ∎
# ```
#
# (mp-rank)=
# ## MP removes k − 1 dimensions
#
# Let class $j$ have mean $\mu_j$ and a share $\pi_j$ of the points, and let $\mu$ be the overall mean.
# For each class, MP takes the direction from the mean of all the other points to $\mu_j$. It projects
# out the span $M$ of those directions.

# %%
import numpy as np

from repro import Leace, MeanProjection
from repro.metrics import mean_cosine
from repro.study.claims.theory_erasers import class_offsets, mean_gap, random_classes


def edit_size(Z, erased):
    """The mean squared distance that an eraser moves a point."""
    return ((erased - Z) ** 2).sum(axis=1).mean()


rng = np.random.default_rng(seed)
Z, c = random_classes(rng, d=5, k=3)

directions = np.array([Z[c == j].mean(axis=0) - Z[c != j].mean(axis=0) for j in range(3)])
by_mp = Z - Z @ np.linalg.pinv(directions, rcond=1e-10) @ directions

assert np.allclose(by_mp, MeanProjection().fit_transform(Z, concept=c))
print("dimensions removed:", np.linalg.matrix_rank(directions, tol=1e-10))
print(f"gap between the means: {mean_gap(Z, c):.2f} before, {mean_gap(by_mp, c):.2f} after")

# %% [markdown]
# ```{prf:theorem} the rank of MP
# :label: theorem-rank-of-mp
# :nonumber:
# The $k$ directions of MP span the same space as the offsets $\mu_j - \mu$. Its dimension is at
# most $k - 1$, with equality if the class means are affinely independent. After the projection,
# every class has the same mean.
# ```
#
# ```{dropdown} Proof
# Let $\nu_j$ be the mean of the points outside class $j$. Then
# $\mu = \pi_j \mu_j + (1 - \pi_j)\, \nu_j$, which rearranges to
#
# $$\mu_j - \nu_j = \frac{\mu_j - \mu}{1 - \pi_j}.$$
#
# So each direction is a multiple of an offset. The offsets are dependent, because
# $\sum_j \pi_j (\mu_j - \mu) = 0$, and so they span at most $k - 1$ dimensions. Their span holds
# the $k - 1$ differences $\mu_j - \mu_1$, and affine independence means that those are linearly
# independent.
#
# Finally $P (\mu_j - \mu) = 0$, so every projected class has the mean $P\mu$. ∎
# ```
#
# No linear map can equalise the means with less, since it must send every offset to zero. The directions
# must go *together*: they are not orthogonal, so removing them one after another lets each step undo
# part of the last.
#
# The paper's 41, 45 and 12 directions therefore come to at most 40, 44 and 11 dimensions. Its random
# controls remove one more than MP does, which only makes them stricter.
#
# (least-squares)=
# ## LEACE moves the points least
#
# An eraser must collapse $M$, but it is still free to choose where the points land. MP lands them at
# right angles to $M$. LEACE lands them wherever the trip is shortest on average.

# %% tags=["hide-input"]
side = np.repeat([1.0, -1.0], 20)
noise = rng.standard_normal((2, 20, 2)) @ [[1.5, 1.2], [0, 0.25]]
points = np.vstack(noise - noise.mean(axis=1, keepdims=True)) + np.outer(side, [0, 0.8])
cloud = Dataset(points[:, :1], points[:, 1:], np.ones(40), side)
images = {
    "MP": MeanProjection().fit_transform(points, concept=side),
    "LEACE": Leace().fit_transform(points, concept=side),
}
titles = [f"{name}: squared change {edit_size(points, at):.2f}" for name, at in images.items()]
fig, axes = draw.planes(*titles, extent=1.1 * np.abs(points).max())
for ax, erased in zip(axes, images.values(), strict=True):
    draw.points(ax, cloud, alpha=0.3)
    draw.points(ax, cloud, erased)
    draw.arrows(ax, points, erased)
    ax.set(xlabel="first coordinate", ylabel="second coordinate")
fig.set_figheight(3.8)
show(
    fig,
    name="two-landings",
    table=draw.table({"before": points, **images}, cloud).drop(columns="task"),
    caption="Two classes, orange and blue, differ in their vertical means, so both erasers move "
    "points vertically. LEACE lands them along the grain of the data, which is nearer.",
    alt="A slanted cloud flattened onto a horizontal line, and onto a slanted line through it.",
)

# %% [markdown]
# Let the columns of a matrix $B$ be a basis of $M$, and let the data have an invertible covariance
# $\Sigma$. LEACE is the map $z \mapsto z - Q (z - \mu)$, where
#
# $$Q = B \left(B^\top \Sigma^{-1} B\right)^{-1} B^\top \Sigma^{-1}.$$

# %%
B = class_offsets(Z, c)[1:].T  # any k - 1 of the offsets are a basis
precision = np.linalg.inv(np.cov(Z.T))
Q = B @ np.linalg.solve(B.T @ precision @ B, B.T @ precision)
by_leace = Z - (Z - Z.mean(axis=0)) @ Q.T

assert np.allclose(by_leace, Leace().fit_transform(Z, concept=c))
for name, erased in [("MP", by_mp), ("LEACE", by_leace)]:
    print(f"{name}: mean squared change {edit_size(Z, erased):.2f}")

# %% [markdown]
# ```{prf:theorem} LEACE is least squares
# :label: theorem-leace-is-least-squares
# :nonumber:
# Among all affine maps that make the class means equal, LEACE alone has the smallest mean squared
# distance between a point and its image.
# ```
#
# ```{dropdown} Proof
# Write an affine map as $z \mapsto z - R(z - \mu) + t$. It makes the class means equal exactly when
# $I - R$ sends $M$ to zero, that is, when $RB = B$. LEACE qualifies, since $QB = B$.
#
# The mean squared distance is
#
# $$\operatorname{tr}(R \Sigma R^\top) + \|t\|^2,$$
#
# so $t = 0$ is best. Put $R = Q + D$, where $DB = 0$. The matrix $\Sigma Q^\top$ is
# $B (B^\top \Sigma^{-1} B)^{-1} B^\top$, so $D \Sigma Q^\top = 0$. The cross terms vanish, and the
# distance is
#
# $$\operatorname{tr}(Q \Sigma Q^\top) + \operatorname{tr}(D \Sigma D^\top).$$
#
# As $\Sigma$ is positive definite, the second term is positive unless $D = 0$. If $\Sigma$ is singular, the same argument works inside the subspace where the data vary. ∎
# ```
#
# The theorem is about squared distance. The paper measures damage by the cosine between a point and its
# image, and by that measure LEACE need not win.

# %%
four = np.tile([[0.0, 1], [-1, 2], [0, -1], [1, -2]], (25, 1))  # each 25 times
for eraser in (MeanProjection(), Leace()):
    erased = eraser.fit_transform(four, concept=[0, 0, 1, 1] * 25)
    change, cosine = edit_size(four, erased), mean_cosine(four, erased)
    print(f"{eraser}: change {change:.1f}, cosine {cosine:.2f}")

# %% [markdown]
# (shared-kernel)=
# ## The two keep the same information
#
# The paper finds that MP and LEACE give much the same results. Here is why.
#
# ```{prf:theorem} MP and LEACE share a kernel
# :label: theorem-mp-and-leace-keep-same-information
# :nonumber:
# The linear parts of MP and of LEACE send the same vectors to zero, namely those of $M$. Each eraser's
# output is an affine function of the other's.
# ```
#
# ```{dropdown} Proof
# MP's projection $P$ has kernel $M$ by definition. LEACE's linear part is $A = I - Q$. It sends $M$
# to zero, since $QB = B$. And if $Az = 0$, then $z = Qz$, which lies in $M$.
#
# Both $z - Pz$ and $z - Az$ lie in $M$, so either map sends them to zero. This gives
#
# $$AP = A, \qquad PA = P.$$
#
# So applying LEACE after MP gives LEACE. Applying MP after LEACE gives MP, because $P$ also removes
# the shift $Q\mu$. ∎
# ```

# %%
mp, leace = MeanProjection().fit(Z, concept=c), Leace().fit(Z, concept=c)
assert np.allclose(leace.transform(by_mp), by_leace)
assert np.allclose(mp.transform(by_leace), by_mp)
assert not np.allclose(by_mp, by_leace)

# %% [markdown]
# So an unpenalised linear model with a bias, *retrained* after either eraser, makes the same predictions.
# A *frozen* head cannot adapt, and sees two different inputs. That is the case in amnesic probing, and
# there the two can differ.
#
# ## What the guarantee does not cover
#
# It is about convex losses, on the points that the eraser was fitted to. It says nothing of new points,
# of probes that are not linear, or of accuracy, which is not convex. Below, both classes have mean zero,
# and yet the sign predicts the class.

# %%
z, label = np.array([1, 1, 1, -3, -1, -1, -1, 3]), np.repeat([1, -1], 4)
print("gap", mean_gap(z[:, None], label), "accuracy", np.mean(np.sign(z) == label))

# %% [markdown]
# Above all, **guarding a concept is not removing what it causes.** Let $z = (y, c)$ exactly, where the
# task $y$ and the concept $c$ are $\pm 1$, balanced, and agree on a share κ of the points. The concept's
# classes then differ in the task feature too, and both erasers remove the direction $(2\kappa - 1,\ 1)$.

# %%
y = np.tile([1, -1], 50)
for kappa in (0.5, 0.7, 0.9):
    concept = np.where(np.arange(100) < round(100 * kappa), y, -y)
    eraser = MeanProjection().fit(np.c_[y, concept], concept=concept)
    s, d = eraser.transform(np.eye(2))[:, 0]
    print(f"κ = {kappa}: after MP the task feature is {s:.2f} y {d:+z.2f} c")

# %% [markdown]
# This is {ref}`the first chapter's trade <one-idea>`. To hide the concept, the eraser has weakened the
# task's effect $s$, and added an effect of the concept, $d = -(2\kappa - 1)s$. A head that ignored the
# concept now reads it in reverse.
#
# ## The check
#
# On random classes we compare `repro.MeanProjection` with the paper's directions, and train
# scikit-learn's logistic regression on what it leaves. For LEACE there is an independent route: the best
# map must be the ordinary regression of $z$ on the coordinates that MP keeps.

# %%
from repro.study.claims.theory import check, confirmed

rows = check("mean-projection", seed, dimension, instances)
assert confirmed(rows)

# %% tags=["remove-input"]
ledger(rows)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: ex-collinear-means
# Five classes have distinct means that all lie on one line. How many dimensions does MP remove?
# ```
#
# ```{solution} ex-collinear-means
# :class: dropdown
# One. The overall mean lies on the line too, so every offset points along it. The guarantee still
# holds, because the means end up equal.
# ```
#
# ```{exercise}
# :label: ex-same-eraser
# The data have mean zero and covariance $\sigma^2 I$. Show that MP and LEACE are the same map.
# ```
#
# ```{solution} ex-same-eraser
# :class: dropdown
# The factors of $\sigma^2$ cancel, which leaves $Q = B (B^\top B)^{-1} B^\top$. That is the
# orthogonal projection onto $M$, so $I - Q = P$. In general, LEACE is MP carried out in centred and
# whitened coordinates.
# ```
#
# ## The answer
#
# At most $k - 1$ dimensions: the span of the differences between the class means. MP and LEACE both
# remove exactly that, and LEACE puts what is left as near to the original as it can.
