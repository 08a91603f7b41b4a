def describe_devices(settings):  # type: ignore
    return {}
