"""Isaac Lab as a simulator of many different bodies, on Newton or PhysX.

Isaac Sim must start before anything imports `pxr`, so the modules that need it are imported only once it runs.
"""
