# uv, Poetry, pixi and micromamba, to run the commands that are printed for their environments.
wheels installers uv poetry
conda_prefix conda-tools pixi micromamba
