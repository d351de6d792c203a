# A demo small enough for the installation and SLURM tests.
demo:
  gen-road: {kind: road, vertices: 2000, avg_degree: 2.8}
  gen-kronecker: {kind: kronecker, vertices: 2048, avg_degree: 16}
