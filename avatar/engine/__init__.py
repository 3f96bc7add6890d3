"""Events and the time go in; poses come out. No I/O, no clock."""
