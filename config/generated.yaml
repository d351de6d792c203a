# Generated graphs, by campaign. Each entry holds the arguments of
# reorderlab.graph.generators.generate. None of them is a real graph.

# Small graphs of each kind. The frozen rule sends some to each arm.
demo:
  gen-road-150k: {kind: road, vertices: 150000, avg_degree: 2.8, seed: 1}
  gen-geometric-40k: {kind: geometric, vertices: 40000, avg_degree: 13, seed: 1}
  gen-kronecker-32k: {kind: kronecker, vertices: 32768, avg_degree: 20, seed: 1}
  gen-social-40k: {kind: social, vertices: 40000, avg_degree: 12, seed: 1, exponent: 3.5}
  gen-web-40k: {kind: web, vertices: 40000, avg_degree: 20, seed: 1, exponent: 1.9}

# One graph for each of the study's twelve final holdouts, with its kind, its vertex count and
# about its mean degree. The shapes and seeds were chosen so that the features sampled after the
# seed-0 shuffle lie near the published ones. The rule's decisions therefore agree with the study's
# by construction, and are no evidence for it.
standins:
  # Resembles amazon0601.
  gen-social-403k:
    {kind: social, vertices: 403394, avg_degree: 12.3, seed: 1, exponent: 3.4, max_degree: 2800, mixing: 0.2, cliques: 0.45}
  # Resembles cnr-2000.
  gen-web-326k:
    {kind: web, vertices: 325557, avg_degree: 21, seed: 38, exponent: 2.2, max_degree: 18000}
  # Resembles coPapersCiteseer.
  gen-social-434k:
    {kind: social, vertices: 434102, avg_degree: 76, seed: 34, exponent: 2.6, max_degree: 1200, mixing: 0.3, cliques: 0.85}
  # Resembles coPapersDBLP.
  gen-social-540k:
    {kind: social, vertices: 540486, avg_degree: 58, seed: 4, exponent: 2.55, max_degree: 1400, mixing: 0.4, cliques: 0.8}
  # Resembles dblp-2010.
  gen-social-326k:
    {kind: social, vertices: 326183, avg_degree: 5.2, seed: 4, exponent: 2.5, max_degree: 150, mixing: 0.3, cliques: 0.6}
  # Resembles in-2004.
  gen-web-1383k:
    {kind: web, vertices: 1382908, avg_degree: 28, seed: 11, exponent: 2.05, max_degree: 22000, mixing: 0.02}
  # Resembles kron_g500-logn18.
  gen-kronecker-262k: {kind: kronecker, vertices: 262144, avg_degree: 96, seed: 6}
  # Resembles roadNet-TX.
  gen-road-1393k: {kind: road, vertices: 1393383, avg_degree: 2.76, seed: 0}
  # Resembles soc-Slashdot0811.
  gen-social-77k:
    {kind: social, vertices: 77360, avg_degree: 13, seed: 39, exponent: 2.25, max_degree: 2500, mixing: 0.85, cliques: 0}
  # Resembles web-BerkStan.
  gen-web-685k:
    {kind: web, vertices: 685230, avg_degree: 27, seed: 6, exponent: 2.1, max_degree: 84000}
  # Resembles wiki-Talk.
  gen-social-2394k:
    {kind: social, vertices: 2394385, avg_degree: 4.8, seed: 33, exponent: 2.0, max_degree: 100000, mixing: 0.6, cliques: 0}
  # Resembles wiki-topcats.
  gen-web-1791k:
    {kind: web, vertices: 1791489, avg_degree: 31, seed: 21, exponent: 2.3, max_degree: 240000, mixing: 0.5, cliques: 0.1}
