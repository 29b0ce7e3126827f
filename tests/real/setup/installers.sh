# uv, Poetry and pixi, to run the commands that are printed for their environments.
wheels installers uv poetry
conda_prefix conda-tools pixi
