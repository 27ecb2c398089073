# Each image-goal task, with the bodies of bodies.yaml that it trains on.
ImageNav-Single: locobot
ImageNav-Small: small
ImageNav-Medium: medium
ImageNav-Large: large
