# The adviser's graphs. A recipe holds the arguments of reorderlab.graph.generators.generate; a graph
# without one is real, and is taken from anywhere under `mirror`. Each list ends with four large graphs,
# of 25 million arcs or more. Two of those have vertex data well beyond a 32 MiB cache.

# The cost model was fitted on these, and then frozen.
training:
  email-Enron:
  soc-Epinions1:
  dblp-2010:
  cnr-2000:
  gen-road-300k: {kind: road, vertices: 300000, avg_degree: 2.8, seed: 2}
  gen-geometric-300k: {kind: geometric, vertices: 300000, avg_degree: 13, seed: 2}
  gen-kronecker-131k: {kind: kronecker, vertices: 131072, avg_degree: 24, seed: 2}
  gen-social-1000k: {kind: social, vertices: 1000000, avg_degree: 9, seed: 2}
  gen-web-150k: {kind: web, vertices: 150000, avg_degree: 24, seed: 2}
  gen-kronecker-1048k: {kind: kronecker, vertices: 1048576, avg_degree: 28, seed: 2}
  gen-social-2000k: {kind: social, vertices: 2000000, avg_degree: 14, seed: 2}
  gen-web-7000k: {kind: web, vertices: 7000000, avg_degree: 5, seed: 2}
  gen-road-9000k: {kind: road, vertices: 9000000, avg_degree: 2.8, seed: 2}

# The model never saw these: the fresh graphs but soc-Epinions1, and six others.
advice:
  USA-road-NE:
  USA-road-NW:
  USA-road-COL:
  wave:
  bcsstk29:
  com-DBLP:
  loc-gowalla:
  soc-Slashdot0902:
  deezer-HR:
  facebook-links:
  blogcatalog:
  uk-2007-05-100000:
  gen-road-800k: {kind: road, vertices: 800000, avg_degree: 3.2, seed: 3}
  gen-social-350k: {kind: social, vertices: 350000, avg_degree: 14, seed: 3, mixing: 0.2}
  in-2004:
  gen-geometric-2900k: {kind: geometric, vertices: 2900000, avg_degree: 9, seed: 3}
  gen-social-7000k: {kind: social, vertices: 7000000, avg_degree: 4.2, seed: 3, mixing: 0.2}
  osm-japan:
