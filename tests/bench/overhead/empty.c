int overhead_nothing;
